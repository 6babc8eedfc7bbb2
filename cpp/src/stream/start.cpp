#include "stream/start.hpp"

#include "stream/least_squares.hpp"
#include "stream/softmax.hpp"
#include "train/readout/output_layer.hpp"

namespace rbfnet::stream {
namespace {

// Only the normalisation is taken from `readout`.
Problem pose(const model::Units& units, const model::Readout& readout, data::Encoder::Pointer encoder,
             const Settings& settings, std::vector<double> target_origin, Executor& executor) {
  train::Regressors regressors(units, readout.normalize, readout.counts, settings.degree,
                               std::move(target_origin), executor);
  return {units, std::move(regressors), settings, std::move(encoder)};
}

}  // namespace

Stream start(train::Fit& fit, const data::Samples& samples, const train::FitOptions& options,
             Executor& executor) {
  const model::Model& model = fit.model;
  if (fit.sums) {
    auto& [regressors, summary, ridge] = *fit.sums;
    const Settings settings{regressors.degree(), ridge, !options.ridge, {}, fit.weight_unit};
    return Stream(least_squares_learner({model.units(), std::move(regressors), settings, model.encoder()},
                                        {std::move(summary), data::TargetBounds(samples)}));
  }
  constexpr Index kCurvatureRows = 20'000;
  const double ridge =
      options.ridge.value_or(std::max(fit.report.ridge, train::kMildRidge * samples.mean_weight()));
  const Settings settings{fit.report.degree, 2 * ridge / fit.weight_unit, false, samples.n_classes(),
                          fit.weight_unit};
  Problem problem = pose(model.units(), model.readout(), model.encoder(), settings,
                         std::vector<double>(model.n_outputs()), executor);
  const Matrix<double> center = problem.regressors.coefficients(model.readout());
  Random random(options.seed);
  return Stream(softmax_learner(std::move(problem), center, samples.subsample(kCurvatureRows, random),
                                samples.total_weight(), executor));
}

Stream start_after_process(const model::Model& model, double nugget, const data::Samples& samples,
                           Executor& executor) {
  const train::FitOptions options;
  train::Fit fit{model, {}};
  if (!samples.weights().empty()) fit.weight_unit = std::ranges::max(samples.weights());
  const data::Samples rows = samples.in_weight_units(fit.weight_unit).encoded(model.encoder());
  // Least squares on these units shrinks as the process does if its ridge is the nugget's square.
  const double ridge = std::pow(std::max(nugget / samples.mean_weight(), 1e-8), 2) * rows.mean_weight();
  if (!samples.has_labels()) fit.sums = train::sum_rows(model.units(), 0, ridge, rows, options, executor);
  return start(fit, samples, options, executor);
}

Stream resume(const model::Model& model, const Settings& settings, std::vector<double> target_origin,
              Statistics total, Matrix<double> center, Executor& executor) {
  Problem problem =
      pose(model.units(), model.readout(), model.encoder(), settings, std::move(target_origin), executor);
  if (!settings.n_classes) return Stream(least_squares_learner(std::move(problem), std::move(total)));
  if (center.empty()) center = problem.regressors.coefficients(model.readout());
  return Stream(softmax_learner(std::move(problem), std::move(total), std::move(center)));
}

Stream restart(const Problem& problem, bool with_r_factor) {
  return Stream(least_squares_learner(problem, problem.no_rows(with_r_factor)));
}

Stream restart_for_classes(const Problem& problem, Index n_classes, Executor& executor) {
  const Index p = problem.regressors.n_columns(), k = n_classes == 2 ? 1 : n_classes;
  Settings settings = problem.settings;
  if (!settings.n_classes) settings.ridge = settings.revises_ridge ? train::kMildRidge : 2 * settings.ridge;
  settings.n_classes = n_classes, settings.revises_ridge = false;
  const Problem posed = pose(problem.units, problem.regressors.readout(Matrix<double>(p, 0)), problem.encoder,
                             settings, std::vector<double>(k), executor);
  return Stream(softmax_learner(posed, posed.no_rows(), Matrix<double>(p, k)));
}

}  // namespace rbfnet::stream
