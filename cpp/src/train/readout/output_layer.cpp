#include "train/readout/output_layer.hpp"

#include <cmath>

#include "train/readout/descent.hpp"
#include "train/readout/readout.hpp"
#include "train/readout/ridge_baseline.hpp"
#include "train/readout/spread.hpp"

namespace rbfnet::train {
namespace {

constexpr double kLeastRange = 1e-140;  // below it, squared errors vanish

double root_mean_square(std::span<const double> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / values.size());
}

// A regression's weights, and what its uncertainty is measured from.
struct Outcome {
  model::Readout readout;
  Matrix<double> held_out;  // residuals, if any
  double optimism;          // otherwise, the factor on those of the training rows
};

Outcome adopt(LinearRival rival, Report& report) {
  const lstsq::RidgeScore& score = rival.score;
  report.ridge = score.ridge;
  report.degree = 1;
  report.history.chosen.reset();
  report.solver = "cholesky";
  report.validation_error = std::sqrt(score.loo_error / rival.readout.bias.size());
  report.repairs.emplace_back(
      "the units did no better than ridge regression on so few rows, which is used instead");
  return {std::move(rival.readout),
          {},
          score.training_error > 0 ? std::sqrt(score.loo_error / score.training_error) : 1};
}

ReadoutProblem pose(const LayerChoice& choice, const data::Samples& samples, const FitOptions& options,
                    Executor& executor) {
  // With the whole problem given there is nothing to choose, and no pass over the rows is spent on scores.
  const bool is_given = options.has_given_layer() && options.ridge && !choice.validation;
  const auto ridge = options.ridge || !choice.validation ? options.ridge : choice.validation->ridge;
  const auto degree = choice.degree ? choice.degree
                      : is_given    ? options.degree.value_or(plain_degree(options))
                                    : options.degree;
  return {choice.units, samples, options, degree, ridge, !is_given && !choice.validation, executor};
}

}  // namespace

Fit fit_regression(LayerChoice choice, const data::Samples& samples, const FitOptions& options, Study* study,
                   Executor& executor) {
  ReadoutProblem problem = pose(choice, samples, options, executor);
  Report report{.degree = problem.degree(),
                .ridge = problem.ridge(),
                .n_iter = choice.n_iterations,
                .history = std::move(choice.history)};
  const std::optional<double> loo_error = problem.loo_error();
  if (loo_error) report.validation_error = std::sqrt(*loo_error / samples.n_outputs());
  const double error = choice.validation ? choice.validation->losses.mean() * study->targets.total_variance()
                                         : problem.handicap() * loo_error.value_or(HUGE_VAL);
  Outcome outcome =
      choice.validation ? Outcome{{}, choice.validation->residuals, 1} : Outcome{{}, {}, problem.optimism()};
  Matrix<double> root;
  if (auto rival = better_linear_fit(error, choice.units.count(), samples, options, executor)) {
    outcome = adopt(std::move(*rival), report);
  } else if (options.solver == Solver::cholesky) {
    lstsq::LeastSquares solution = problem.solve();
    outcome.readout = problem.regressors().readout(solution.coefficients);
    report.describe(solution);
    root = std::move(solution.root);
  } else {
    Descent descent = descend_weights(choice.units, report.degree, report.ridge, {}, samples, *study);
    outcome.readout = std::move(descent.readout);
    report.solver = "gradient";
    report.n_iter = descent.n_iterations;
  }
  if (!outcome.held_out.empty()) report.validation_error = root_mean_square(outcome.held_out.values());

  data::TargetBounds bounds(samples);
  outcome.readout.ranges = bounds.ranges();
  for (const double range : outcome.readout.ranges)
    require(range == 0 || range > kLeastRange, "y has a range of ", range,
            ", too small to square; rescale y");
  Fit fit{model::Model(std::move(choice.units), std::move(outcome.readout), executor), std::move(report)};
  Random random(options.seed);
  fit.uncertainty =
      measure_uncertainty(fit.model, samples, outcome.held_out, outcome.optimism, random, executor);
  const double ridge = problem.ridge();
  auto [regressors, equations] = std::move(problem).release();
  fit.sums.emplace(std::move(regressors), lstsq::RowSummary{std::move(equations), std::move(root)}, ridge);
  return fit;
}

Fit fit_classifier(LayerChoice choice, Study& study) {
  const FitOptions& options = study.options;
  Report report{.degree = options.degree.value_or(plain_degree(options)),
                .solver = "adam",
                .n_iter = choice.n_iterations,
                .history = std::move(choice.history)};
  model::Readout readout = std::move(choice.readout);
  // Weights trained beside a Manhattan matrix belong to a root that need not be the positive one.
  const bool has_new_root = options.norm == Norm::manhattan && !choice.units.inv_cov.empty();
  if (readout.weights.empty() || options.ridge || has_new_root) {
    const bool was_validated = choice.validation.has_value();
    const Validation validation =
        validate_log_loss(choice.units, report.degree, data::make_folds(study.sample, study.random), study);
    // Units that were trained on the held-out rows make this validation too hopeful to calibrate by,
    // or to be left alone with the ridge.
    if (!was_validated) choice.validation = validation;
    const double least_ridge = was_validated ? kMildRidge * study.sample.mean_weight() : 0;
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
    for (double& value : values) value *= choice.validation->inverse_temperature;
  readout.ranges.assign(readout.bias.size(), kScoreRange);
  return {model::Model(std::move(choice.units), std::move(readout), study.executor), std::move(report)};
}

}  // namespace rbfnet::train
