#include "train/encoder/warps.hpp"

#include <algorithm>
#include <cmath>

#include "data/order.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

// A column as a few weighted values in ascending order: its quantiles, and its two extremes.
struct Summary {
  explicit Summary(View<const double> column) {
    constexpr Index kSorted = 1024, kQuantiles = 64;
    const Index n = column.rows, n_sorted = std::min(n, kSorted), n_quantiles = std::min(n, kQuantiles);
    std::vector<double> sorted(n_sorted);
    for (Index i = 0; i < n_sorted; ++i) sorted[i] = column(i * n / n_sorted, 0);
    std::ranges::sort(sorted);
    values = {sorted.front(), sorted.back()};
    for (Index i = 0; i < n; ++i)
      values[0] = std::min(values[0], column(i, 0)), values[1] = std::max(values[1], column(i, 0));
    for (Index q = 0; q < n_quantiles; ++q)
      values.insert(values.end() - 1, sorted[(2 * q + 1) * n_sorted / (2 * n_quantiles)]);
    const double extreme = n > n_quantiles ? 1.0 / n : 0;
    weights.assign(values.size(), (1 - 2 * extreme) / n_quantiles);
    weights.front() = weights.back() = extreme;
  }

  template <class Function>
  double mean(Function function) const {
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) sum += weights[i] * function(i);
    return sum;
  }

  std::vector<double> values, weights;
};

double log_deviation(const Summary& column, std::span<const double> values) {
  const double mean = column.mean([&](Index i) { return values[i]; });
  return std::log(column.mean([&](Index i) { return std::pow(values[i] - mean, 2); })) / 2;
}

// The gain in likelihood that skewness and kurtosis promise, to the second order.
double negentropy(const Summary& column, std::span<const double> values) {
  const double mean = column.mean([&](Index i) { return values[i]; }),
               unit = std::exp(log_deviation(column, values));
  const auto moment = [&](int power) {
    return column.mean([&](Index i) { return std::pow((values[i] - mean) / unit, power); });
  };
  return std::pow(moment(3), 2) / 12 + std::pow(std::max(moment(4) - 3, 0.0), 2) / 48;
}

std::optional<data::Warp> normalizing_warp(View<const double> cells) {
  const Summary column(cells);
  const double low = column.values.front(), range = column.values.back() - low;
  std::vector<double> x, z(column.values.size());
  for (const double value : column.values) x.push_back((value - low) / range);
  double best = policy::warps::kLeastGain + 3.0 / cells.rows;
  const bool has_middle = std::ranges::any_of(x, [](double value) { return value > 0 && value < 1; });
  if (!std::isnormal(range) || !has_middle || negentropy(column, x) < best / 2) return {};

  const double plain = log_deviation(column, x) + std::log(range);
  std::optional<data::Warp> warp;
  for (const double share : {0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0}) {
    const double center = column.values[std::lround(share * (x.size() - 1))];
    std::vector<double> distances;
    for (const double value : column.values)
      if (value != center) distances.push_back(std::abs(value - center));
    const double least = policy::warps::kLeastScale * data::median(distances);
    for (double scale = least; std::isnormal(scale) && scale < std::min(range, 1e4 * least); scale *= 2.5) {
      const data::Warp tried{center, scale, 0};
      std::ranges::transform(column.values, z.begin(), tried);
      const double gain = plain - log_deviation(column, z) +
                          column.mean([&](Index i) { return std::log(tried.slope(column.values[i])); });
      if (gain > best && gain < HUGE_VAL) best = gain, warp = {center, scale, z[z.size() / 2]};
    }
  }
  return warp;
}

}  // namespace

Warps normalizing_warps(const Matrix<double>& X, Index count, Executor& executor) {
  Warps warps(count);
  executor.for_each(count, count * (1e6 + 20.0 * X.rows()),
                    [&](Index f) { warps[f] = normalizing_warp(X.view().col_range(f, 1)); });
  if (std::ranges::none_of(warps, [](const auto& warp) { return warp.has_value(); })) warps.clear();
  return warps;
}

}  // namespace rbfnet::train
