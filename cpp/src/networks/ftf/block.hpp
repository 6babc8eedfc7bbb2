// The steps that fitting and running an FTF network share, on a block of rows that stays in L1.
#pragma once

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "runtime/table.hpp"

namespace rbfnet::ftf {

// The least and the greatest. Several running pairs hide the latency of a comparison.
inline std::pair<double, double> extremes(std::span<const double> values) {
  constexpr std::size_t kWays = 4;
  double low[kWays], high[kWays];
  std::ranges::fill(low, values[0]), std::ranges::fill(high, values[0]);
  const auto include = [&](std::size_t way, double value) {
    low[way] = std::min(low[way], value), high[way] = std::max(high[way], value);
  };
  std::size_t i = 0;
  for (; i + kWays <= values.size(); i += kWays)
    for (std::size_t way = 0; way < kWays; ++way) include(way, values[i + way]);
  for (; i < values.size(); ++i) include(0, values[i]);
  return {std::ranges::min(low), std::ranges::max(high)};
}

// Each column is contiguous, and padded to whole panels with zeros.
struct ColumnBlock {
  static constexpr Index kMostRows = 10 * kMaxLanes;

  double* data;
  Index n_rows, stride;

  // The rows that a block of this many columns should have.
  static Index height(Index n_columns) {
    return std::clamp(64 / n_columns * kMaxLanes, kMaxLanes, kMostRows);
  }

  double* column(Index j) const { return data + j * stride; }
  ColumnBlock from(Index j) const { return {column(j), n_rows, stride}; }
  View<double> view(Index n_columns) const { return {data, n_rows, n_columns, 1, stride}; }

  void clear(Index n_columns, Index first_row = 0) const {
    const Index end = round_up(n_rows, kernels<double>().lanes);
    for (Index j = 0; j < n_columns; ++j) std::fill(column(j) + first_row, column(j) + end, 0.0);
  }

  void load(const Table& rows) const {
    rows.visit([&](auto source) { copy(source.transposed(), view(source.cols).transposed()); });
    clear(rows.cols(), n_rows);
  }

  void normalize(std::span<const double> centers, std::span<const double> scales) const {
    for (std::size_t j = 0; j < centers.size(); ++j) {
      const double center = centers[j], factor = scales[j] > 0 ? 1 / scales[j] : 0;
      for (double& value : std::span(column(j), n_rows)) value = (value - center) * factor;
    }
  }

  // Column i of `out` ⟵ Σⱼ weights(i, j) · column j
  void combine(View<const double> weights, const ColumnBlock& out, Update update) const {
    const Kernels<double>& kernel = kernels<double>();
    for (Index i = 0; i < n_rows; i += kernel.lanes)
      kernel.product(weights, data + i, stride, out.data + i, out.stride, update);
  }

  // Column j of `out` −= direction[j] · column 0
  void subtract_along(std::span<const double> direction, const ColumnBlock& out) const {
    combine({direction.data(), std::ssize(direction), 1}, out, Update::subtract);
  }

  // out[i] = Σⱼ column(j)[i]². Columns go four at a time, which spares most passes over `out`.
  void row_squares(Index n_columns, double* __restrict out) const {
    const auto square = [&](Index j, Index i) { return column(j)[i] * column(j)[i]; };
    std::fill_n(out, n_rows, 0.0);
    Index j = 0;
    for (; j + 4 <= n_columns; j += 4)
      for (Index i = 0; i < n_rows; ++i)
        out[i] += (square(j, i) + square(j + 1, i)) + (square(j + 2, i) + square(j + 3, i));
    for (; j < n_columns; ++j)
      for (Index i = 0; i < n_rows; ++i) out[i] += square(j, i);
  }

  double dot(Index j, const double* other) const {
    const Kernels<double>& kernel = kernels<double>();
    return kernel.dot(column(j), other, ceil_div(n_rows, kernel.lanes));
  }
};

}  // namespace rbfnet::ftf
