// The exact Gaussian process as a candidate: a network with a unit on every row.
#include <algorithm>
#include <cmath>

#include "train/policy.hpp"
#include "train/process/posterior.hpp"
#include "train/process/search.hpp"
#include "train/readout/output_layer.hpp"
#include "train/search/candidate.hpp"
#include "train/search/cost.hpp"
#include "train/spread/spread.hpp"

namespace rbfnet::train {
namespace {

data::Encoder::Pointer encoder_for(const ProcessSettings& settings, const Study& study) {
  Warps warps;
  for (const Axis& axis : settings.axes) warps.push_back(axis.warp());
  return study.encoder->with_warps(warps);
}

Index most_rows(const Study& study) {
  return study.all.has_labels() ? policy::process::kMostLabelledRows : policy::process::kMostRows;
}

Index count_units(const ProcessSettings& settings, const Study& study) {
  return std::min(study.sample.size(), most_rows(study)) * (1 + settings.has_detail);
}

double prediction_work(const ProcessSettings& settings, const Study& study) {
  return count_units(settings, study) * unit_work(settings.basis, study.X.cols() + settings.is_oblique,
                                                  LocalMetric::scalar, study.all.n_outputs());
}

// In any number of dimensions.
bool is_positive_definite(Basis basis) {
  return traits(basis).is_exponential || basis == Basis::cauchy || basis == Basis::inverse_multiquadric;
}

// Settings learned from the held-out rows too make those look easier than new rows: Akaike's final prediction
// error.
double optimism(ProcessSettings settings, const Study& study) {
  return std::exp(2.0 * settings.count_free() / study.n_places);
}

Matrix<double> stacked(const FoldOutputs& parts) {
  Index n_rows = 0;
  for (const Matrix<double>& part : parts) n_rows += part.rows();
  Matrix<double> all(n_rows, parts[0].cols());
  double* next = all.data();
  for (const Matrix<double>& part : parts) next = std::ranges::copy(part.values(), next).out;
  return all;
}

struct Trial {
  Validation validation;
  Matrix<double> variances;  // of the function at each held-out row, for each nugget
};

// Up to `most` of the folds' training rows are used.
Trial validate(const ProcessSettings& settings, const Study& study, Index most_rows, bool with_variances) {
  const data::Encoder::Pointer encoder = encoder_for(settings, study);
  const std::vector<data::Fold>& folds = study.folds();
  FoldOutputs predictions(folds.size()), variances(folds.size());
  study.executor.for_each(
      std::ssize(folds), folds.size() * std::pow(std::min(study.sample.size(), most_rows), 3), [&](Index f) {
        Random random(f);
        const Posterior posterior(settings, folds[f].training.subsample(most_rows, random).encoded(encoder),
                                  study);
        const Matrix<double> X = folds[f].validation.encoded(encoder).features();
        predictions[f] = posterior.means(X);
        if (with_variances) variances[f] = posterior.process.variances(X, study.executor);
      });
  Trial trial{study.loss.validate_predictions(std::move(predictions), study), {}};

  const double factor = optimism(settings, study);
  for (double& loss : trial.validation.losses.rows) loss *= factor;
  trial.variances = stacked(variances);
  return trial;
}

// The part of each held-out residual that lies beyond what the posterior expected.
Matrix<double> surprises(const ProcessSettings& settings, const std::vector<data::Fold>& folds,
                         const Study& study) {
  constexpr double kExpected = 2;  // deviations
  FoldOutputs surprises(folds.size());
  study.executor.for_each(
      std::ssize(folds), folds.size() * std::pow(folds[0].training.size(), 3), [&](Index f) {
        const auto& [training, held_out] = folds[f];
        const Posterior posterior(settings, training, study);
        const Matrix<double> X = held_out.features(),
                             variances = posterior.process.variances(X, study.executor);
        const std::vector<model::Spread> spreads = posterior.spreads();
        Matrix<double>& misses = surprises[f] = posterior.means(X);
        for (Index i = 0; i < X.rows(); ++i) {
          for (Index o = 0; o < misses.cols(); ++o) {
            const double expected = std::sqrt(std::pow(spreads[o].noise, 2) +
                                              spreads[o].signal * variances(i, spreads[o].nugget));
            misses(i, o) =
                std::max(std::abs(held_out.target(i, o) - misses(i, o)) - kExpected * expected, 0.0);
          }
        }
      });
  return stacked(surprises);
}

// The posterior's mean variance halfway between random rows, over the targets' variance.
double doubt_in_gaps(const ProcessSettings& settings, const Study& study) {
  constexpr Index kProbes = 200;
  Random random(0);
  const data::Samples rows =
      study.sample.subsample(policy::process::kRefinedRows, random).encoded(encoder_for(settings, study));
  const Matrix<double> X = rows.features();
  Matrix<double> probes(kProbes, X.cols());
  for (Index i = 0; i < kProbes; ++i) {
    const Index a = random.below(X.rows()), b = random.below(X.rows());
    for (Index f = 0; f < X.cols(); ++f) probes(i, f) = (X(a, f) + X(b, f)) / 2;
  }
  const Posterior posterior(settings, rows, study);
  const Matrix<double> variances = posterior.process.variances(probes, study.executor);
  double sum = 0;
  for (const model::Spread& spread : posterior.spreads())
    for (Index i = 0; i < kProbes && spread.deviation > 0; ++i)
      sum += spread.signal * variances(i, spread.nugget) / std::pow(spread.deviation, 2);
  return sum / (kProbes * rows.n_outputs());
}

Fit fit_process(const ProcessSettings& settings, Trial trial, const Study& plain) {
  const Study study(plain, encoder_for(settings, plain), plain.options);
  Executor& executor = study.executor;
  Random random(study.options.seed);
  const Posterior posterior(settings, study.all.subsample(most_rows(study), random), study);
  const double nugget = study.options.ridge.value_or(std::ranges::min(posterior.process.nuggets()));
  Report report{.model = "process",
                .covariance = std::string(
                    kCovarianceNames[int(settings.is_oblique ? Covariance::full : Covariance::diagonal)]),
                .ridge = nugget * study.all.mean_weight(),
                .validation_error = trial.validation.error,
                .condition = posterior.process.factors(executor)[0].condition(),
                .solver = "cholesky"};
  Fit fit{
      make_model(posterior.units(), posterior.readout(), trial.validation.calibration, study.all, executor),
      std::move(report)};
  if (study.all.has_labels()) return fit;

  std::vector<model::Spread> spreads = posterior.spreads();
  HeldOut held_out = held_out_by(study.folds(), std::move(trial.validation.residuals));
  held_out.variances = held_out.residuals;
  for (Index o = 0; o < std::ssize(spreads); ++o) {
    model::Spread& spread = spreads[o];
    for (Index i = 0; i < held_out.X.rows(); ++i)
      held_out.variances(i, o) =
          std::max(spread.noise * spread.noise + spread.signal * trial.variances(i, spread.nugget), 1e-300);
    spread.signal *= optimism(settings, study);
  }
  const Gaps gaps{
      .refit = [&](const std::vector<data::Fold>& folds) { return surprises(settings, folds, study); }};
  fit.uncertainty = measure_uncertainty(fit.model, study.all, held_out, gaps, posterior.process,
                                        std::move(spreads), executor);

  return fit;
}

}  // namespace

bool allows_process(const Study& study) {
  const FitOptions& options = study.options;
  // A sample serves where the rows crowd into a few clumps or tracks.
  const bool has_room = study.all.size() <= most_rows(study) ||
                        (study.n_places <= policy::process::kCheapRows && !options.ridge);
  return study.admits_least_squares() && options.has_open_layer() && !study.size &&
         !options.is_normalized() && !options.target_error && options.norm == Norm::euclidean &&
         is_positive_definite(options.basis) && options.solver == Solver::cholesky &&
         options.degree.value_or(0) == 0 && options.ridge.value_or(0) == 0 &&
         (!options.ridge || !study.all.has_labels()) && has_room && study.all.size() == study.sample.size();
}

std::optional<Candidate> process_candidate(Study& study, const std::function<double()>& rival_loss) {
  using namespace policy::process;
  if (!allows_process(study)) return {};
  const auto pilot_loss = [&](const ProcessSettings& tried) {
    return validate(tried, study, kPilotRows, false).validation.losses.mean();
  };
  ProcessSettings settings = explore_process(study, true);
  // The likelihood of labels misjudges warps, so held-out rows decide.
  if (study.all.has_labels() && std::ranges::any_of(settings.axes, &Axis::is_warped))
    if (ProcessSettings plain = explore_process(study, false); pilot_loss(plain) < pilot_loss(settings))
      settings = std::move(plain);
  if (study.sample.size() > kCheapRows) {
    const double pilot = pilot_loss(settings);
    const double lacking = std::max(
        1.0, std::pow(double(std::min(study.sample.size(), most_rows(study))) / kPilotRows, kLearningCurve));
    if (pilot > kUnbeatable &&
        pilot * price_of(prediction_work(settings, study)) > kHopeless * lacking * rival_loss())
      return {};
  }
  refine_process(settings, study);
  // Tracks that are smooth along themselves ask for a smooth basis and a huge variance.
  const bool has_gaps = study.loss.is_quadratic() && study.n_places < study.sample.size();
  if (has_gaps && study.options.is_automatic_basis() && !(doubt_in_gaps(settings, study) < kMostDoubt))
    settings = roughen_process(settings, study);
  Trial trial = validate(settings, study, most_rows(study), !study.all.has_labels());
  data::Losses losses = trial.validation.losses;
  return Candidate{
      Candidate::Single{settings.describe(), count_units(settings, study)}, prediction_work(settings, study),
      std::move(losses), encoder_for(settings, study),
      [&study, settings, trial = std::move(trial)] { return fit_process(settings, trial, study); }};
}

}  // namespace rbfnet::train
