// The mean and ridge regression on the features: often all that few or noisy rows can support.
#include <cmath>

#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"
#include "train/init/self_organized.hpp"
#include "train/policy.hpp"
#include "train/readout/output_layer.hpp"
#include "train/readout/readout.hpp"
#include "train/readout/ridge_path.hpp"
#include "train/search/candidate.hpp"
#include "train/spread/spread.hpp"

namespace rbfnet::train {
namespace {

// A ridge on the slopes is neither a ridge nor a tail that the caller could have asked for. A given number of
// units stands, unless the rows are too few to fit any.
bool allows_plane(const Study& study) {
  const FitOptions& options = study.options;
  const bool has_few_rows = study.sample.size() < std::max(policy::network::kLeastRows, 2 * study.X.cols());
  return !options.ridge && !options.degree && !options.is_normalized() && !options.target_error &&
         options.solver == Solver::cholesky && !options.has_given_widths() && !options.has_fixed_centers() &&
         options.refine != Refine::no && (!study.size || has_few_rows);
}

// Standardised features and a column of ones, against centred targets.
class Plane {
 public:
  // The slopes lie in the span of the rows, which is the cheaper place to find them if those are few.
  static bool suits_span(Index n, Index d) { return 2 * n < d && double(n) * n * d < 2e9; }

  explicit Plane(const Study& study) : study_(study) {
    if (!suits_span(study.X.rows(), study.X.cols())) return;
    axes_ = study.scaling.standardize(study.X);
    linalg::orthonormalize(axes_, 1e-9);
  }

  lstsq::Design design(const data::Samples& samples) const {
    const Index p = axes_.empty() ? samples.n_features() : axes_.rows();
    const auto fill = [this, &samples, p](Index first, Index count, lstsq::DesignBlock& block) {
      Matrix<double> storage, targets = samples.targets(first, count);
      Matrix<double> features = study_.scaling.standardize(
          samples.features(first, count, storage).visit([](auto view) { return Matrix<double>(view); }));
      if (!axes_.empty()) features = linalg::multiply(features, axes_.view().transposed(), study_.executor);
      for (Index i = 0; i < count; ++i)
        for (Index o = 0; o < targets.cols(); ++o) targets(i, o) -= study_.targets.mean[o];
      block.put(0, 0, features.view());
      block.put(0, p, Matrix<double>(count, 1, 1).view());
      block.put(0, p + 1, targets.view());
    };
    return {samples.size(),
            p + 1,
            samples.n_outputs(),
            fill,
            samples.weights(),
            16.0 * samples.n_features() + 2.0 * axes_.size(),
            1};
  }

  model::Readout readout(const Matrix<double>& coefficients) const {
    const Index p = coefficients.rows() - 1;
    model::Readout readout{{}, study_.targets.mean, Matrix<double>(coefficients.view().row_range(0, p))};
    if (!axes_.empty())
      readout.linear = linalg::multiply(axes_.view().transposed(), readout.linear, study_.executor);
    linalg::add_to(readout.bias, coefficients.row(p));
    for (Index f = 0; f < readout.linear.rows(); ++f) {
      for (Index o = 0; o < readout.linear.cols(); ++o) {
        readout.linear(f, o) /= study_.scaling.spread[f];
        readout.bias[o] -= readout.linear(f, o) * study_.scaling.origin[f];
      }
    }
    return readout;
  }

 private:
  const Study& study_;
  Matrix<double> axes_;
};

// The units have weights of 0. They are there for partial_fit to go on with.
Fit with_silent_units(model::Readout readout, Report report, Validation validation, Study& study) {
  Executor& executor = study.executor;
  const model::Units units = Organizer(study, Covariance::diagonal)
                                 .initial_units(study.size.value_or(policy::network::kSmallestSize));
  readout.weights = Matrix<double>(units.count(), std::ssize(readout.bias));
  report.covariance = kCovarianceNames[int(Covariance::diagonal)];
  report.validation_error = validation.error;
  readout.link = study.loss.link();
  Fit fit{make_model(units, std::move(readout), validation.calibration, study.all, executor),
          std::move(report)};
  if (study.all.has_labels()) return fit;
  fit.uncertainty =
      measure_uncertainty(fit.model, study.all, held_out_by(study.folds(), std::move(validation.residuals)),
                          {.is_rigid = true}, executor);
  if (study.loss.is_quadratic())
    fit.sums =
        sum_rows(units, fit.report.degree, study.all.mean_weight(), study.all, study.options, executor);
  return fit;
}

}  // namespace

// A classifier's calibration can turn any other candidate into the classes' sizes.
std::optional<Candidate> mean_candidate(Study& study) {
  if (!allows_plane(study) || !study.loss.is_quadratic()) return {};
  FoldOutputs predictions;
  for (const auto& [training, held_out] : study.folds()) {
    const std::vector<double> mean = data::TargetScaling(training).mean;
    predictions.emplace_back(View<const double>{mean.data(), held_out.size(), std::ssize(mean), 0});
  }
  const Validation validation = study.loss.validate_predictions(std::move(predictions), study);
  return Candidate{Candidate::Single{"the mean", 0}, 0, validation.losses, study.encoder,
                   [&study, validation] {
                     return with_silent_units({{}, data::TargetScaling(study.all).mean},
                                              {.model = "mean", .solver = "cholesky"}, validation, study);
                   }};
}

// The last coordinates, as they are.
std::optional<Candidate> additive_candidate(Study& study) {
  if (!allows_plane(study) || !study.options.has_scores) return {};
  const Index d = study.X.cols(), k = study.all.n_outputs();
  FoldOutputs outputs;
  for (const data::Fold& fold : study.folds())
    outputs.emplace_back(fold.validation.features().view().col_range(d - k, k));
  const Validation validation = study.loss.validate_outputs(std::move(outputs), study.folds(), study);
  model::Readout readout{{}, std::vector<double>(k), Matrix<double>(d, k)};
  for (Index o = 0; o < k; ++o) readout.linear(d - k + o, o) = 1;
  return Candidate{Candidate::Single{"the additive model", 0}, 0, validation.losses, study.encoder,
                   [&study, readout, validation] {
                     return with_silent_units(readout,
                                              {.model = "additive", .degree = 1, .solver = "backfitting"},
                                              validation, study);
                   }};
}

std::optional<Candidate> linear_candidate(Study& study) {
  const Index n = study.X.rows(), d = study.X.cols();
  // With too few features, least squares on classes masks those that lie between others.
  if (study.all.n_classes() > d + 1) return {};
  if (!allows_plane(study) || !study.admits_least_squares() ||
      (d > policy::kMostLinearFeatures && !Plane::suits_span(n, d)))
    return {};
  const auto plane = std::make_shared<const Plane>(study);
  std::vector<RidgePath> paths(study.folds().size());
  study.executor.for_each(std::ssize(paths), 20.0 * n * d * (d + 100), [&](Index f) {
    const auto& [training, held_out] = study.folds()[f];
    paths[f] = RidgePath(lstsq::normal_equations(plane->design(training), study.executor),
                         plane->design(held_out), study.targets.mean, {}, study.executor);
  });
  auto [ridges, predictions] = RidgePath::choose(paths, study.executor);
  if (ridges.empty()) return {};
  Validation validation = study.loss.validate_predictions(std::move(predictions), study);
  validation.ridges = std::move(ridges);
  // On a handful of rows, the choice of the ridge flatters the plane.
  for (double& loss : validation.losses.rows) loss *= 1 + std::pow(study.n_places, -2);
  const auto fit = [&study, plane, validation] {
    const lstsq::Design design = plane->design(study.all);
    const lstsq::NormalEquations equations = lstsq::normal_equations(design, study.executor);
    require_squarable(equations.is_finite());
    const lstsq::LeastSquares solution =
        solve_with_ridges(&design, equations, validation.ridges, study.executor);
    Report report{.model = "linear", .degree = 1, .ridge = std::ranges::min(validation.ridges)};
    report.describe(solution);
    return with_silent_units(plane->readout(solution.coefficients), std::move(report), validation, study);
  };
  return Candidate{Candidate::Single{"ridge regression", 0}, 0, validation.losses, study.encoder, fit};
}

}  // namespace rbfnet::train
