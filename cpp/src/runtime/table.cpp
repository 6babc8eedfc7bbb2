#include "runtime/table.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "runtime/errors.hpp"

namespace rbfnet {

bool all_finite(const Table& table) {
  return table.visit([](auto view) {
    if (view.col_stride != 1) view = view.transposed();
    if (view.col_stride == 1 && view.row_stride == view.cols) view = {view.data, 1, view.rows * view.cols};
    int faults = 0;  // no early exit, so that the loop is vectorised
    for (Index i = 0; i < view.rows; ++i)
      for (Index j = 0; j < view.cols; ++j) faults |= !(view(i, j) - view(i, j) == 0);
    return faults == 0;
  });
}

Matrix<double> Table::gather(std::span<const Index> rows) const {
  Matrix<double> result(std::ssize(rows), cols());
  visit([&](auto view) {
    CancellationPoll poll;
    for (Index i = 0; i < result.rows(); ++i, poll(result.cols()))
      for (Index j = 0; j < result.cols(); ++j) result(i, j) = view(rows[i], j);
  });
  return result;
}

void require_finite(const Table& table, std::string_view name, Index first_row) {
  if (all_finite(table)) return;
  for (Index i = 0; i < table.rows(); ++i)
    for (Index j = 0; j < table.cols(); ++j)
      require(std::isfinite(table(i, j)), name, " must be finite, but has ",
              std::isnan(table(i, j)) ? "NaN" : "infinity", " in row ", first_row + i, ", column ", j);
}

void require_finite(const Table& table, std::string_view name, Executor& executor) {
  std::atomic<bool> finite = true;
  executor.for_each_range(table.rows(), 16.0 * table.cols(), [&](Index first, Index count) {
    if (!all_finite(table.row_range(first, count))) finite = false;
  });
  if (!finite) require_finite(table, name);
}

void require_no_infinity(const Table& table, std::string_view name, Index first_row) {
  table.visit([&](auto view) {
    for (Index i = 0; i < view.rows; ++i)
      for (Index j = 0; j < view.cols; ++j)
        require(!std::isinf(view(i, j)), name, " must be finite, but has infinity in row ", first_row + i,
                ", column ", j);
  });
}

void require_sample_weights(std::span<const double> weights, Index n_rows) {
  if (weights.empty()) return;
  require(std::ssize(weights) == n_rows, "sample_weight must have one value for each of the ", n_rows,
          " rows, but has ", weights.size());
  require_finite(View<const double>{weights.data(), n_rows, 1}, "sample_weight");
  const auto [least, most] = std::ranges::minmax_element(weights);
  require(*least >= 0, "sample_weight must not be negative, but is ", *least, " in row ",
          least - weights.begin());
  require(*most > 0, "sample_weight must have a positive value, but all weights are zero");
}

}  // namespace rbfnet
