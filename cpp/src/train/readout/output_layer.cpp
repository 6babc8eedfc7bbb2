#include "train/readout/output_layer.hpp"

#include <cmath>

#include "train/readout/descent.hpp"
#include "train/readout/readout.hpp"
#include "train/readout/ridge_path.hpp"
#include "train/spread/spread.hpp"

namespace rbfnet::train {
namespace {

ReadoutProblem pose(const LayerChoice& choice, const data::Samples& samples, const FitOptions& options,
                    Executor& executor) {
  // With the whole problem given there is nothing to choose, and no pass over the rows is spent on scores.
  const bool is_given = options.has_given_layer() && options.ridge && !choice.validation;
  const auto ridge =
      options.ridge || !choice.validation ? options.ridge : std::ranges::min(choice.validation->ridges);
  const auto degree = choice.degree ? choice.degree
                      : is_given    ? options.degree.value_or(plain_degree(options))
                                    : options.degree;
  return {choice.units, samples, options, degree, ridge, !is_given && !choice.validation, executor};
}

}  // namespace

ReadoutSums sum_rows(const model::Units& units, int degree, double ridge, const data::Samples& samples,
                     const FitOptions& options, Executor& executor) {
  auto [regressors, equations] =
      ReadoutProblem(units, samples, options, degree, ridge, false, executor).release();
  return {std::move(regressors), {std::move(equations)}, ridge};
}

model::Model make_model(model::Units units, model::Readout readout, const Calibration& calibration,
                        const data::Samples& samples, Executor& executor) {
  constexpr double kLeastRange = 1e-140;  // below it, squared errors vanish
  calibration.apply(readout);
  readout.ranges = samples.has_labels() ? std::vector(readout.bias.size(), kScoreRange)
                                        : data::TargetBounds(samples).ranges();
  for (const double range : readout.ranges)
    require(range == 0 || range > kLeastRange, "y has a range of ", range,
            ", too small to square; rescale y");
  // Under a log link the float32 guarantee is for the logarithm.
  if (readout.link == model::Link::log) std::ranges::fill(readout.ranges, 1);
  return {std::move(units), std::move(readout), executor};
}

Fit fit_regression(LayerChoice choice, const data::Samples& samples, const FitOptions& options, Study* study,
                   Executor& executor) {
  std::optional<Validation>& validation = choice.validation;
  if (validation) require_squarable(!validation->ridges.empty());
  ReadoutProblem problem = pose(choice, samples, options, executor);
  const double ridge = problem.ridge();
  Report report{.degree = problem.degree(),
                .ridge = ridge,
                .n_iter = choice.n_iterations,
                .history = std::move(choice.history)};
  if (const auto error = problem.loo_error())
    report.validation_error = std::sqrt(*error / samples.n_outputs());
  if (validation) report.validation_error = validation->error;
  model::Readout readout;
  Matrix<double> r_factor;
  if (options.solver == Solver::cholesky) {
    const std::vector<double> ridges =
        validation && !options.ridge ? validation->ridges : std::vector(samples.n_outputs(), ridge);
    const lstsq::Design design = problem.regressors().design(samples);
    // Refinement on the rows would undo the prior on a table's slopes.
    lstsq::LeastSquares solution =
        solve_with_ridges(options.n_numbers ? nullptr : &design, problem.equations(), ridges, executor);
    readout = problem.regressors().readout(solution.coefficients);
    report.describe(solution);
    r_factor = std::move(solution.root);
  } else {
    Descent descent = descend_weights(choice.units, report.degree, ridge, {}, samples, *study);
    readout = std::move(descent.readout);
    report.solver = "gradient";
    report.n_iter = descent.n_iterations;
  }

  Fit fit{make_model(std::move(choice.units), std::move(readout), {}, samples, executor), std::move(report)};
  Gaps gaps{choice.retrain};
  if (validation && !gaps.refit)
    gaps.refit = [&](const auto& folds) {
      return validate_least_squares({&fit.model.units(), 1}, problem.degree(), folds, *study).residuals;
    };
  const HeldOut held_out = validation ? held_out_by(study->folds(), std::move(validation->residuals))
                                      : inflated_residuals(fit.model, samples, problem.optimism(), executor);
  fit.uncertainty = measure_uncertainty(fit.model, samples, held_out, gaps, executor);
  auto [regressors, equations] = std::move(problem).release();
  fit.sums.emplace(std::move(regressors), lstsq::RowSummary{std::move(equations), std::move(r_factor)},
                   ridge);
  return fit;
}

Fit fit_by_descent(LayerChoice choice, Study& study) {
  const FitOptions& options = study.options;
  Report report{.degree = options.degree.value_or(plain_degree(options)),
                .solver = "adam",
                .n_iter = choice.n_iterations,
                .history = std::move(choice.history)};
  model::Readout readout = std::move(choice.readout);
  // Weights trained beside a Manhattan matrix belong to a root that need not be the positive one.
  const bool has_new_root = options.norm == Norm::manhattan && !choice.units.inv_cov.empty();
  if (readout.weights.empty() || options.ridge || has_new_root) {
    const bool was_trained = !readout.weights.empty();
    const Validation validation = choice.validation && !was_trained
                                      ? *choice.validation
                                      : validate_descent(choice.units, report.degree,
                                                         study.make_folds(study.sample, study.random), study);
    // Units that were trained on the held-out rows make this validation too hopeful to calibrate by,
    // or to be left alone with the ridge.
    if (!was_trained) choice.validation = validation;
    const double least_ridge = was_trained ? kMildRidge * study.sample.mean_weight() : 0;
    report.ridge = options.ridge.value_or(std::max(validation.ridges.at(0), least_ridge));
    Descent descent =
        descend_weights(choice.units, report.degree, report.ridge, readout, study.sample, study);
    readout = std::move(descent.readout);
    report.solver = "lbfgs";
    report.n_iter = descent.n_iterations;
  }
  report.validation_error = choice.validation->error;
  readout.link = study.loss.link();
  Fit fit{make_model(std::move(choice.units), std::move(readout), choice.validation->calibration, study.all,
                     study.executor),
          std::move(report)};
  if (!study.all.has_labels())
    fit.uncertainty = measure_uncertainty(fit.model, study.all,
                                          held_out_by(study.folds(), std::move(choice.validation->residuals)),
                                          {choice.retrain}, study.executor);
  return fit;
}

}  // namespace rbfnet::train
