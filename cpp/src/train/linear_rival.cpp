#include "train/linear_rival.hpp"

#include <cmath>

#include "train/scaling.hpp"

namespace rbfnet {
namespace {

// A ridge on the slopes is neither a ridge nor a tail that the user could have asked for.
bool is_open(const FitOptions& options) {
  return !options.ridge && !options.degree && !options.is_normalized() && !options.target_error &&
         options.solver == Solver::cholesky && !options.has_given_widths();
}

LinearRival regress(Index n_units, const Samples& samples, Executor& executor) {
  const Index n = samples.size(), d = samples.n_features(), k = samples.n_outputs();
  const Scaling scaling(samples.features());
  const std::vector<double> means = TargetScaling(samples).origin;
  Matrix<double> columns(n, d + 1, 1), targets = samples.targets(0, n);
  const Matrix<double> features = scaling.standardize(samples.features());
  copy(features.view(), columns.view().col_range(0, d));
  for (Index i = 0; i < targets.size(); ++i) targets.values()[i] -= means[i % k];
  const Table a(columns), b(targets);
  Design design = stored_design(a, b);
  design.weights = samples.weights(), design.n_unpenalized = 1;
  // Few rows can lie near a plane by chance, so a little ridge always stays. Exact planes go to the plain
  // tail.
  const double least_ridge = 0.03 * samples.total_weight() / n;
  const auto [solution, score] = solve_with_best_ridge(design, {.least = least_ridge}, executor);

  Readout readout{Matrix<double>(n_units, k), means, Matrix<double>(d, k)};
  for (Index o = 0; o < k; ++o) {
    readout.bias[o] += solution.coefficients(d, o);
    for (Index f = 0; f < d; ++f) {
      readout.linear(f, o) = solution.coefficients(f, o) / scaling.spread[f];
      readout.bias[o] -= readout.linear(f, o) * scaling.origin[f];
    }
  }
  return {std::move(readout), score};
}

}  // namespace

std::optional<LinearRival> better_linear_fit(double error, Index n_units, const Samples& samples,
                                             const FitOptions& options, Executor& executor) {
  constexpr Index kMostFeatures = 1000;  // the normal equations grow with their square
  const Index n = samples.size(), d = samples.n_features();
  if (n < 3 || n > std::max(kFewRows, 2 * d) || d > kMostFeatures || !is_open(options)) return {};
  LinearRival rival = regress(n_units, samples, executor);
  // The units' score is the luckiest of many widths, the more so the fewer the rows.
  // Beyond a few rows, it is the luckiest of many trained networks.
  const double luck = 1 + (n <= kFewRows ? std::pow(12.0 / n, 4) : 1 / std::sqrt(double(n)));
  if (luck * error <= rival.score.loo_error) return {};
  return rival;
}

}  // namespace rbfnet
