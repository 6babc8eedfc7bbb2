#include "train/readout/spread.hpp"

#include <algorithm>
#include <cmath>

#include "data/order.hpp"
#include "data/scaling.hpp"
#include "model/activations.hpp"
#include "train/init/centers.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::train {
namespace {

double quantile(std::vector<double> values, double share) {
  return data::order_statistic(values, std::min(Index(share * (values.size() + 1)), std::ssize(values) - 1));
}

// The deviation of the normal law whose 95% interval covers 95% of the residuals, whatever their own law.
// On few residuals that quantile is unsteady, and their RMS takes over, widened much as by Student's t.
double covering_deviation(View<const double> residuals) {
  std::vector<double> sizes(residuals.rows);
  double squares = 0;
  for (Index i = 0; i < residuals.rows; ++i) {
    sizes[i] = std::abs(residuals(i, 0));
    squares += sizes[i] * sizes[i];
  }
  const double n = residuals.rows;
  return std::lerp(std::sqrt(squares / n) * (1 + 3 / n), quantile(sizes, 0.95) / 1.96, n * n / (n * n + 1e4));
}

}  // namespace

model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const Matrix<double>& held_out, double optimism, Random& random,
                                       Executor& executor) {
  constexpr Index kLeastRows = 400, kMostRows = 4000, kRowsPerAnchor = 12, kMostAnchors = 96;
  const data::Samples rows =
      samples.subsample(std::clamp(samples.size() / 32, kLeastRows, kMostRows), random);
  const Matrix<double> X = rows.features();
  const data::Scaling scaling(X);
  const Index n_anchors = std::min(ceil_div(X.rows(), kRowsPerAnchor), kMostAnchors);
  model::Units anchors{
      place_centers(X, scaling.standardize(X), {}, CenterRule::kmeans, n_anchors, 2, random, executor),
      Matrix<double>(View<const double>{scaling.spread.data(), 1, X.cols()})};
  model::Uncertainty uncertainty{
      .anchors = std::move(anchors),
      .noise = {},
      .deviation = data::TargetScaling(rows).deviation,
      .is_bounded = growth(model.units().basis) == 0 && model.readout().linear.empty()};
  std::vector<double> squares;
  for (const model::Nearest& nearest : model::nearest_units(uncertainty.anchors, X, executor))
    squares.push_back(nearest.square);
  // Anchors lie closer to the rows that made them than to new ones.
  uncertainty.radius = 1.2 * std::sqrt(quantile(squares, 0.99));

  Matrix<double> residuals = held_out;
  if (residuals.empty()) {
    residuals = predictions(model, rows, executor);
    const Matrix<double> targets = rows.targets(0, rows.size());
    for (Index i = 0; i < residuals.size(); ++i)
      residuals.values()[i] = optimism * (targets.values()[i] - residuals.values()[i]);
  }
  for (Index o = 0; o < residuals.cols(); ++o)
    uncertainty.noise.push_back(std::isfinite(optimism) ? covering_deviation(residuals.view().col_range(o, 1))
                                                        : uncertainty.deviation[o]);
  return uncertainty;
}

model::Uncertainty revise_uncertainty(model::Uncertainty before, Index n_rows_before,
                                      const lstsq::NormalEquations& equations, std::span<const double> ranges,
                                      std::span<const double> errors) {
  for (std::size_t o = 0; o < ranges.size(); ++o) {
    // The squares are about the first rows' middle, which later rows may have left far behind.
    before.deviation[o] =
        std::min(std::sqrt(equations.target_squares[o] / equations.total_weight), ranges[o] / 2);
    const double noise = errors.empty() ? before.noise[o] : std::sqrt(errors[o]);
    // The last figure may rest on held-out rows, so it corrects this one for as long as its rows matter.
    const double correction = noise > 0 ? std::clamp(before.noise[o] / noise, 0.5, 2.0) : 1;
    before.noise[o] = noise * std::pow(correction, std::min(1.0, double(n_rows_before) / equations.n_rows));
  }
  return before;
}

}  // namespace rbfnet::train
