#include "train/output_layer.hpp"

#include <cmath>

#include "train/descent.hpp"
#include "train/linear_rival.hpp"
#include "train/readout.hpp"
#include "train/spread.hpp"

namespace rbfnet {
namespace {

// Log odds have no range of their own; the float32 guarantee takes this one.
constexpr double kScoreRange = 10;
constexpr double kLeastRange = 1e-140;  // below it, squared errors vanish

double root_mean_square(std::span<const double> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / values.size());
}

Readout adopt(LinearRival rival, Report& report, double& optimism) {
  const RidgeScore& score = rival.score;
  report.ridge = score.ridge;
  report.degree = 1;
  report.solver = "cholesky";
  report.validation_error = std::sqrt(score.loo_error / rival.readout.bias.size());
  report.repairs.emplace_back(
      "the units did no better than ridge regression on so few rows, which is used instead");
  optimism = score.training_error > 0 ? std::sqrt(score.loo_error / score.training_error) : 1;
  return std::move(rival.readout);
}

}  // namespace

std::vector<double> target_ranges(const Samples& samples) {
  constexpr Index kRowsAtOnce = 256;
  std::vector<double> least(samples.n_outputs(), HUGE_VAL), most(samples.n_outputs(), -HUGE_VAL);
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce) {
    const Matrix<double> targets = samples.targets(first, std::min(kRowsAtOnce, samples.size() - first));
    for (Index o = 0; o < targets.cols(); ++o) {
      for (Index i = 0; i < targets.rows(); ++i) {
        least[o] = std::min(least[o], targets(i, o));
        most[o] = std::max(most[o], targets(i, o));
      }
    }
  }
  for (std::size_t o = 0; o < most.size(); ++o) most[o] -= least[o];
  return most;
}

Fit fit_regression(LayerChoice choice, const Samples& samples, const FitOptions& options, Study* study,
                   Executor& executor) {
  // With the whole problem given there is nothing to choose, and no pass over the rows is spent on scores.
  const bool is_given = options.has_given_layer() && options.ridge && !choice.validation;
  const auto ridge = options.ridge || !choice.validation ? options.ridge : choice.validation->ridge;
  const auto degree = choice.degree ? choice.degree
                      : is_given    ? options.degree.value_or(plain_degree(options))
                                    : options.degree;
  Report report{.n_iter = choice.n_iterations};
  Readout readout;
  double optimism = 1;
  Matrix<double> held_out = choice.validation ? choice.validation->residuals : Matrix<double>();
  if (options.solver == Solver::gradient && ridge && degree) {
    report.ridge = *ridge;
    report.degree = *degree;
  } else {
    const ReadoutProblem problem(choice.units, samples, options, degree, ridge,
                                 !is_given && !choice.validation, executor);
    report.ridge = problem.ridge();
    report.degree = problem.degree();
    const std::optional<double> loo_error = problem.loo_error();
    if (loo_error) report.validation_error = std::sqrt(*loo_error / samples.n_outputs());
    if (!choice.validation) optimism = problem.optimism();
    const double error = choice.validation
                             ? choice.validation->losses.mean() * study->targets.total_variance()
                             : problem.handicap() * loo_error.value_or(HUGE_VAL);
    if (auto rival = better_linear_fit(error, choice.units.count(), samples, options, executor)) {
      readout = adopt(std::move(*rival), report, optimism);
      held_out = {};
    } else if (options.solver == Solver::cholesky) {
      auto solution = problem.solve();
      readout = std::move(solution.readout);
      report.solver = kLeastSquaresMethodNames[int(solution.method)];
      report.condition = solution.condition;
      if (solution.method >= LeastSquaresMethod::qr)
        report.repairs.push_back(
            concat("the weights were too ill-conditioned for Cholesky, and were solved by ", report.solver));
    }
  }
  if (options.solver == Solver::gradient) {
    Descent descent = descend_weights(choice.units, report.degree, report.ridge, {}, samples, *study);
    readout = std::move(descent.readout);
    report.solver = "gradient";
    report.n_iter = descent.n_iterations;
  }
  if (!held_out.empty()) report.validation_error = root_mean_square(held_out.values());

  readout.ranges = target_ranges(samples);
  for (const double range : readout.ranges)
    require(range == 0 || range > kLeastRange, "y has a range of ", range,
            ", too small to square; rescale y");
  Fit fit{Model(std::move(choice.units), std::move(readout), executor), std::move(report)};
  Random random(options.seed);
  fit.uncertainty = measure_uncertainty(fit.model, samples, held_out, optimism, random, executor);
  return fit;
}

Fit fit_classifier(LayerChoice choice, Study& study) {
  const FitOptions& options = study.options;
  Report report{.degree = options.degree.value_or(plain_degree(options)),
                .solver = "adam",
                .n_iter = choice.n_iterations};
  Readout readout = std::move(choice.readout);
  // Weights trained beside a Manhattan matrix belong to a root that need not be the positive one.
  const bool has_new_root = options.norm == Norm::manhattan && !choice.units.inv_cov.empty();
  if (readout.weights.empty() || options.ridge || has_new_root) {
    const bool was_validated = choice.validation.has_value();
    const Validation validation =
        validate_log_loss(choice.units, report.degree, make_folds(study.sample, study.random), study);
    // Units that were trained on the held-out rows make this validation too hopeful to calibrate by,
    // or to be left alone with the ridge.
    if (!was_validated) choice.validation = validation;
    const double least_ridge = was_validated ? 0.02 * study.sample.mean_weight() : 0;
    report.ridge = options.ridge.value_or(std::max(validation.ridge, least_ridge));
    Descent descent =
        descend_weights(choice.units, report.degree, report.ridge, readout, study.sample, study);
    readout = std::move(descent.readout);
    report.solver = "lbfgs";
    report.n_iter = descent.n_iterations;
  }
  report.validation_error = choice.validation->log_loss;
  for (const std::span<double> values :
       {readout.weights.values(), std::span(readout.bias), readout.linear.values()})
    for (double& value : values) value *= choice.validation->sharpness;
  readout.ranges.assign(readout.bias.size(), kScoreRange);
  return {Model(std::move(choice.units), std::move(readout), study.executor), std::move(report)};
}

}  // namespace rbfnet
