#include "linalg/lu.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"

namespace rbfnet::linalg {
namespace {

constexpr Index kBlock = kMaxLanes;

// panel ⟵ L⁻¹ panel, for the unit lower triangle of `lower`.
void forward(View<const double> lower, double* panel, const Kernels<double>& simd) {
  for (Index i = 1; i < lower.rows; ++i)
    simd.product(lower.row_range(i, 1).col_range(0, i), panel, simd.lanes, panel + i * simd.lanes, simd.lanes,
                 Update::subtract);
}

}  // namespace

Lu::Lu(View<const double> matrix, Executor& executor)
    : factors_(matrix.rows, round_up(matrix.cols, kernels<double>().lanes)), rows_(matrix.rows) {
  copy(matrix, factors_.view().col_range(0, size()));
  std::iota(rows_.begin(), rows_.end(), 0);
  for (Index first = 0; first < size() && succeeded_; first += kBlock) {
    const Index end = std::min(first + kBlock, size());
    succeeded_ = factor_columns(first, end);
    if (succeeded_ && end < size()) update_rest(first, end, executor), executor.checkpoint();
  }
}

bool Lu::factor_columns(Index first, Index end) {
  for (Index k = first; k < end; ++k) {
    Index pivot = k;
    for (Index i = k + 1; i < size(); ++i)
      if (std::abs(factors_(i, k)) > std::abs(factors_(pivot, k))) pivot = i;
    if (!std::isnormal(factors_(pivot, k))) return false;
    if (pivot != k)
      std::ranges::swap_ranges(factors_.row(k), factors_.row(pivot)), std::swap(rows_[k], rows_[pivot]);
    const double* __restrict top = &factors_(k, 0);
    for (Index i = k + 1; i < size(); ++i) {
      double* __restrict row = &factors_(i, 0);
      const double multiple = row[k] /= top[k];
      for (Index j = k + 1; j < end; ++j) row[j] -= multiple * top[j];
    }
  }
  return true;
}

void Lu::update_rest(Index first, Index end, Executor& executor) {
  const Kernels<double>& simd = kernels<double>();
  const Index lanes = simd.lanes, n_strips = (factors_.cols() - end) / lanes, n_rows = size() - end;
  const View<double> all = factors_.view();
  Matrix<double> strips(n_strips, kBlock * lanes);
  executor.for_each(n_strips, 4.0 * kBlock * kBlock * n_rows, [&](Index s) {
    const View<double> stored = all.row_range(first, kBlock).col_range(end + s * lanes, lanes),
                       panel{strips.row(s).data(), kBlock, lanes};
    copy(stored, panel);
    forward(all.row_range(first, kBlock).col_range(first, kBlock), panel.data, simd);
    copy(panel, stored);
  });
  executor.for_each(ceil_div(n_rows, kBlock), 2.0 * kBlock * n_rows * n_rows, [&](Index block) {
    const Index row = end + block * kBlock;
    const Matrix<double> multiples(
        all.row_range(row, std::min(kBlock, size() - row)).col_range(first, kBlock));
    for (Index s = 0; s < n_strips; ++s)
      simd.product(multiples, strips.row(s).data(), lanes, &all(row, end + s * lanes), all.row_stride,
                   Update::subtract);
  });
}

void Lu::solve(View<double> x, Executor& executor) const {
  const Kernels<double>& simd = kernels<double>();
  const Index lanes = simd.lanes, n = size();
  const View<const double> all = factors_.view().col_range(0, n);
  executor.for_each(ceil_div(x.cols, lanes), 2.0 * n * n * x.cols, [&](Index strip) {
    const View<double> columns = x.col_range(strip * lanes, std::min(lanes, x.cols - strip * lanes));
    Matrix<double> panel(n, lanes);
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j < columns.cols; ++j) panel(i, j) = columns(rows_[i], j);
    forward(all, panel.data(), simd);
    for (Index i = n - 1; i >= 0; --i) {
      double* row = panel.row(i).data();
      simd.product(all.row_range(i, 1).col_range(i + 1, n - i - 1), row + lanes, lanes, row, lanes,
                   Update::subtract);
      for (Index j = 0; j < lanes; ++j) row[j] /= all(i, i);
    }
    copy(panel.view().col_range(0, columns.cols), columns);
  });
}

}  // namespace rbfnet::linalg
