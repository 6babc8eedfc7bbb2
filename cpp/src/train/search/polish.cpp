#include "train/search/polish.hpp"

#include <cmath>

#include "optimize/lbfgs.hpp"
#include "train/policy.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {

Index affordable_polish(const Trainer& trainer, const Hyperparameters& params, Index n_rows) {
  using namespace policy::network;
  return std::min(
      kMostPolish,
      Index(kPolishWork / (n_rows * (std::pow(params.size, 2.0) + 2 * trainer.work_per_row(params)))));
}

Network polish(const Network& start, const model::Units& initial, const Hyperparameters& params,
               const data::Samples& rows, Index n_iterations, const Trainer& trainer, const Study& study,
               Trace& trace) {
  constexpr Index kPhases = 3, kSlices = 16;  // the ridge is chosen afresh for each phase, as the error falls
  Executor& executor = study.executor;
  PerGroup<bool> trained = trainer.trained_groups(params);
  trained[kWeights] = trained[kSlopes] = trained[kBiases] = false;
  const Batches<double> data(rows, trainer.scaling(), study.targets);
  Network network = start;
  network.has_slopes = params.degree == 1;
  Objective<double> objective(network, study.loss, trained, std::min(kSlices, ceil_div(data.n_blocks(), 8)));
  const Layout& layout = objective.layout();
  const auto set_hidden_layer = [&](std::span<const double> x) {
    layout.unpack(Buffer<double>(x.begin(), x.end()), network);
    return trainer.units(network, initial);
  };

  double ridge = 0;
  const auto penalized_loss = [&](std::span<const double> x, std::span<double> gradient) {
    if (!std::ranges::all_of(x, [](double value) { return std::abs(value) < 1e6; })) return HUGE_VAL;
    const Regressors regressors(set_hidden_layer(x), network.normalize, network.counts, params.degree,
                                !study.options.ridge, rows, executor);
    const lstsq::NormalEquations equations = lstsq::normal_equations(regressors.design(rows), executor);
    if (!equations.is_finite()) return HUGE_VAL;
    const Matrix<double> coefficients = lstsq::solve_least_squares(equations, ridge, executor).coefficients;
    set_outputs(network, regressors.readout(coefficients), trainer.scaling(), study.targets);
    objective.values = layout.pack<double>(network);
    double loss = objective.evaluate(data, true, executor);
    trace.push_back(trace.empty() ? loss : std::min(trace.back(), loss));
    for (Index j = 0; j < network.count(); ++j)
      for (Index o = 0; o < network.n_outputs(); ++o)
        loss += ridge * std::pow(coefficients(j, o) / study.targets.spread[o], 2) / equations.total_weight;
    layout.for_each_run([&](ParameterGroup group, Index offset, Index n_rows) {
      for (Index i = offset; i < offset + n_rows * layout.lanes(); ++i)
        gradient[i] = trained[group] ? objective.gradient[i] : 0;
    });
    return loss;
  };

  std::vector<double> x(objective.values.begin(), objective.values.end());
  for (Index phase = 0; phase < kPhases; ++phase) {
    const ReadoutProblem problem(set_hidden_layer(x), rows, study.options, params.degree, study.options.ridge,
                                 false, executor);
    // The weights are only as exact as the gradient needs while the ridge keeps clear of rounding.
    ridge = study.options.ridge.value_or(std::max(problem.ridge(), kLeastRidge * problem.mean_unit_square()));
    optimize::minimize(
        {.function = penalized_loss, .max_iterations = ceil_div(n_iterations, kPhases), .tolerance = 0.01}, x,
        executor);
  }
  set_hidden_layer(x);
  return network;
}

}  // namespace rbfnet::train
