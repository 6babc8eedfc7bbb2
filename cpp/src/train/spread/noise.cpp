#include "train/spread/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/order.hpp"
#include "train/init/widths.hpp"

namespace rbfnet::train {
namespace {

// A *ratio* is a squared residual over the variance that is expected of it so far. One wild residual should
// not mark its neighbourhood, so local means count ratios up to this.
constexpr double kLargestRatio = 40;

constexpr double kGroupedRows = 1.5;  // in a group, on average

double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

// Returns the mean that it divided by.
double normalize(std::span<double> ratios) {
  const double scale = mean(ratios);
  for (double& ratio : ratios) ratio = scale > 0 ? ratio / scale : 1;
  return scale;
}

// Means of the ratios in bins of the prediction, which are narrower at its ends. They are drawn to 1 by as
// much as chance explains of their differences (James and Stein).
void fit_curve(model::Spread& spread, const std::vector<double>& predictions, std::span<double> ratios,
               double rows_per_group) {
  constexpr Index kRowsPerBin = 60, kMostBins = 9;
  const Index n = std::ssize(ratios),
              n_bins = std::min(Index(std::sqrt(2.0 * n / (kRowsPerBin * rows_per_group))), kMostBins);
  if (n_bins < 2) return;
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(predictions[i], i); });
  std::vector<double> knots, means, counts;
  double scatter = 0;
  for (Index bin = 1, first = 0; bin <= n_bins; ++bin) {
    Index end = std::lround(n * (1 - std::cos(std::numbers::pi * bin / n_bins)) / 2);
    while (end < n && predictions[order[end]] == predictions[order[end - 1]]) ++end;
    if (end <= first) continue;
    double sum = 0, squares = 0;
    for (const Index i : std::span(order).subspan(first, end - first))
      sum += ratios[i], squares += ratios[i] * ratios[i];
    knots.push_back(predictions[order[(first + end) / 2]]);
    counts.push_back(end - first);
    means.push_back(std::max(sum / counts.back(), 1e-12));
    scatter +=
        std::max(squares / std::pow(means.back(), 2) - counts.back(), 2 * counts.back()) * rows_per_group / n;
    first = end;
  }
  double between = 0;
  for (std::size_t b = 0; b < knots.size(); ++b)
    between += (std::pow(std::log(means[b]), 2) - 2 * scatter / counts[b]) / knots.size();
  if (knots.size() < 2 || !(between > 0)) return;
  spread.knots = std::move(knots);
  for (std::size_t b = 0; b < means.size(); ++b) {
    // The logarithm of a mean of few ratios is biased down by half of its variance.
    const double variance = scatter / counts[b];
    spread.factors.push_back(
        std::exp((std::log(means[b]) + variance / 2) * between / (between + variance) / 2));
  }
  for (Index i = 0; i < n; ++i) ratios[i] /= std::pow(spread.noise_factor(predictions[i]), 2);
}

struct Field {
  std::shared_ptr<const model::Anchors> anchors;
  double prior_rows = 1;
  Matrix<double> ratios;  // that it leaves, each row being predicted from the others
  double gain = 0;        // in log likelihood
};

// A Nadaraya-Watson mean of the ratios, an output in each row, with the width and the prior that predict them
// best.
Field fit_field(const model::Units& anchors, const Matrix<double>& X, const Matrix<double>& ratios,
                double rows_per_group, Executor& executor) {
  constexpr double kLeastGain = 4, kLeastGainPerRow = 0.004;  // a row's is about 1% of the spread
  constexpr Index kLeastRows = 50;
  const Index n = X.rows(), k = ratios.rows();
  Field best{std::make_shared<model::Anchors>(anchors, Matrix<double>(), executor), 1, ratios,
             k * (kLeastGain + kLeastGainPerRow * n)};
  // Rows of one group would predict each other's errors.
  if (anchors.count() < 2 || n < kLeastRows || rows_per_group > kGroupedRows) return best;
  const std::vector<model::Nearest> nearest = model::nearest_units(anchors, X, executor);
  Matrix<double> terms(k + 1, anchors.count());
  for (Index i = 0; i < n; ++i)
    for (Index o = 0; o <= k; ++o)
      terms(o, nearest[i].unit) += o < k ? std::min(ratios(o, i), kLargestRatio) : 1;
  const double spacing = data::median(neighbor_distances(anchors, 1, executor));
  for (const double width : {0.4, 0.8, 1.6, 3.2}) {
    const auto tried = std::make_shared<model::Anchors>(widened(anchors, width * spacing), terms, executor);
    const Matrix<double> sums = tried->measure(X, false, executor);
    for (const double prior_rows : {2.0, 16.0}) {
      Field field{tried, prior_rows, ratios};
      for (Index o = 0; o < k; ++o) {
        for (Index i = 0; i < n; ++i) {
          const double others = std::max(sums(1 + o, i) - std::min(ratios(o, i), kLargestRatio), 0.0);
          const double local = (others + prior_rows) / (sums(1 + k, i) - 1 + prior_rows);
          field.ratios(o, i) /= local;
          field.gain -= std::log(local) / 2;
        }
        field.gain -= n * std::log(mean(field.ratios.row(o))) / 2;
      }
      if (field.gain > best.gain) best = std::move(field);
    }
  }
  return best;
}

// For ratios whose mean is 1. That scale is the likeliest, but under some laws it covers less than 95%, and
// on few rows it is unsure, as in Student's t.
double covering_scale(std::span<const double> ratios, double rows_per_group) {
  const double n = ratios.size() / rows_per_group,
               needed = data::quantile({ratios.begin(), ratios.end()}, 0.95) / (1.96 * 1.96);
  return std::pow(std::max(needed, 1.0), 0.5 * n / (n + 100)) * std::pow(1 + 3 / n, 2);
}

}  // namespace

model::Uncertainty fit_noise(model::Units anchors, std::vector<model::Spread> outputs,
                             const HeldOut& held_out, Executor& executor) {
  constexpr Index kMostCells = 100'000, kLeastRows = 200;
  const Index k = std::ssize(outputs), n = std::min(held_out.X.rows(), std::max(kMostCells / k, kLeastRows));
  const std::vector<Index> rows = Random(0).sample(held_out.X.rows(), n);
  Matrix<double> ratios(k, n);
  std::vector<double> scales(k);
  executor.for_each(k, 1000.0 * n * k, [&](Index o) {
    std::vector<double> predictions(n);
    for (Index i = 0; i < n; ++i) {
      ratios(o, i) = std::pow(held_out.residuals(rows[i], o), 2) /
                     (held_out.variances.empty() ? 1 : held_out.variances(rows[i], o));
      predictions[i] = held_out.predictions(rows[i], o);
    }
    scales[o] = normalize(ratios.row(o));
    fit_curve(outputs[o], predictions, ratios.row(o), held_out.rows_per_group);
    scales[o] *= normalize(ratios.row(o));
  });
  Field field = fit_field(anchors, Table(held_out.X).gather(rows), ratios, held_out.rows_per_group, executor);
  for (Index o = 0; o < k; ++o) {
    scales[o] *= normalize(field.ratios.row(o));
    scales[o] *= covering_scale(field.ratios.row(o), held_out.rows_per_group);
    outputs[o].noise *= std::sqrt(scales[o]);
    // Small errors within clumps or along tracks are no reason to trust the posterior more between them.
    outputs[o].signal *= held_out.rows_per_group > kGroupedRows ? std::max(scales[o], 1.0) : scales[o];
  }
  return {
      .anchors = field.anchors, .radius = 0, .prior_rows = field.prior_rows, .outputs = std::move(outputs)};
}

}  // namespace rbfnet::train
