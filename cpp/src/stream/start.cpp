#include "stream/start.hpp"

namespace rbfnet::stream {

Stream start(train::Fit& fit, const data::Samples& samples, const train::FitOptions& options,
             Executor& executor) {
  if (fit.sums) {
    auto& [regressors, summary, ridge] = *fit.sums;
    const StreamSettings settings{regressors.degree(), ridge, !options.ridge, {}, fit.weight_unit};
    return {fit.model, settings, std::move(regressors), {std::move(summary), data::TargetBounds(samples)}};
  }
  constexpr Index kCurvatureRows = 20'000;
  const double ridge =
      options.ridge.value_or(std::max(fit.report.ridge, train::kMildRidge * samples.mean_weight()));
  const StreamSettings settings{fit.report.degree, 2 * ridge / fit.weight_unit, false, samples.n_classes(),
                                fit.weight_unit};
  Random random(options.seed);
  return Stream::of_classifier(fit.model, settings, samples.subsample(kCurvatureRows, random),
                               samples.total_weight(), executor);
}

}  // namespace rbfnet::stream
