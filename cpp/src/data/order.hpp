// Order statistics.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet::data {

// The value at `rank` in ascending order. It reorders `values`.
inline double order_statistic(std::span<double> values, Index rank) {
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

// Of an even number of values, the upper one.
inline double median(std::vector<double> values) { return order_statistic(values, std::ssize(values) / 2); }

inline double quantile(std::vector<double> values, double share) {
  return order_statistic(values, std::min(Index(share * (values.size() + 1)), std::ssize(values) - 1));
}

inline std::vector<double> column(View<const double> matrix, Index col) {
  std::vector<double> values(matrix.rows);
  for (Index i = 0; i < matrix.rows; ++i) values[i] = matrix(i, col);
  return values;
}

inline std::vector<double> column_medians(View<const double> matrix) {
  std::vector<double> medians(matrix.cols);
  CancellationPoll poll;
  for (Index k = 0; k < matrix.cols; ++k, poll(8 * matrix.rows)) medians[k] = median(column(matrix, k));
  return medians;
}

}  // namespace rbfnet::data
