#include "linalg/cholesky.hpp"

#include <cmath>
#include <limits>

#include "runtime/float_mode.hpp"

namespace rbfnet::linalg {
namespace {

// Calls visit(col, columns) on each strip of L⁻¹, from the diagonal down.
template <class Visitor>
void for_each_inverse_strip(const Triangle& upper, Executor& executor, Visitor visit) {
  const Index n = upper.size(), lanes = upper.panels.lanes();
  executor.run(ceil_div(n, lanes), std::pow(n, 3) / 3, [&](Executor::Tasks& tasks) {
    Panels<double> panel(n, lanes);
    while (const auto task = tasks.next()) {
      const Index col = *task * lanes;
      const View<double> columns = panel.strip_view(0, {col, n}, n - col);
      std::fill_n(columns.data, columns.rows * lanes, 0.0);
      for (Index j = 0; j < columns.cols; ++j) columns(j, j) = 1;
      upper.forward(panel.strip(0), col);
      visit(col, columns);
    }
  });
}

}  // namespace

Cholesky::Cholesky(View<const double> matrix, std::span<const double> shifts, Executor& executor)
    : upper_(matrix.rows) {
  const FloatMode mode;
  const Index n = size(), lanes = upper_.panels.lanes();
  executor.for_each(ceil_div(n, lanes), 8.0 * n * n, [&](Index task) {
    const auto [col, end] = Range{0, n}.piece(task, lanes);
    const View<double> strip = upper_.panels.strip_view(col, {0, end}, n);
    copy(part(matrix, {col, end}, {0, end}).transposed(), strip);
    for (Index j = col; j < end && !shifts.empty(); ++j) strip(j, j - col) += shifts[j];
  });
  factorize(executor);
}

void Cholesky::factorize(Executor& executor) {
  const Index n = size();
  succeeded_ = factor_diagonal_block({0, std::min(n, kBlockSide)});
  for (Index first = 0; succeeded_ && first + kBlockSide < n; first += kBlockSide)
    eliminate_block({first, first + kBlockSide}, executor);
}

// Each strip is a forward substitution with the strips before it, and then with itself, row by row.
bool Cholesky::factor_diagonal_block(Range block) {
  const Panels<double>& u = upper_.panels;
  for (Index col = block.begin; col < block.end; col += u.lanes()) {
    const Range own{col, std::min(col + u.lanes(), block.end)}, above{block.begin, col};
    upper_.forward_block(above, u.strip(col));
    u.multiply_transposed(above, own, u.strip(col, above.begin), u.strip(col, col), Update::subtract);
    for (Index i = own.begin; i < own.end; ++i) {
      upper_.eliminate(col, i, u.strip(col));
      double* row = u.strip(col, i);
      const double pivot = row[i - col];
      if (!(pivot > 0) || std::isinf(pivot)) return false;
      upper_.reciprocals[i] = 1 / std::sqrt(pivot);
      kernels<double>().scale_rows(row, 1, &upper_.reciprocals[i], row);
    }
  }
  return true;
}

// Finishes the rows of `block`, takes their product from the rest, and factorises the next diagonal block.
void Cholesky::eliminate_block(Range block, Executor& executor) {
  const Panels<double>& u = upper_.panels;
  const Range rest{block.end, size()};
  const double work = double(block.size()) * rest.size();
  executor.for_each(ceil_div(rest.size(), u.lanes()), 2 * work * block.size(),
                    [&](Index task) { upper_.forward_block(block, u.strip(rest.begin + task * u.lanes())); });

  // The first task holds the next diagonal block, whose factorisation so overlaps the other tasks.
  const Index n_blocks = ceil_div(rest.size(), kBlockSide);
  std::vector<std::pair<Index, Index>> tiles;
  for (Index i = 0; i < n_blocks; ++i)
    for (Index j = i; j < n_blocks; ++j) tiles.emplace_back(i, j);
  executor.for_each(std::ssize(tiles), work * rest.size(), [&](Index task) {
    const Range rows = rest.piece(tiles[task].first, kBlockSide),
                cols = rest.piece(tiles[task].second, kBlockSide);
    for (Index col = cols.begin; col < cols.end; col += u.lanes())
      u.multiply_transposed(block, {rows.begin, std::min(rows.end, col + u.lanes())},
                            u.strip(col, block.begin), u.strip(col, rows.begin), Update::subtract);
    if (task == 0) succeeded_ = factor_diagonal_block(rows);
  });
}

double Cholesky::condition() const {
  return succeeded_ ? std::pow(upper_.scaled_condition(), 2) : std::numeric_limits<double>::infinity();
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (const double reciprocal : upper_.reciprocals) sum -= 2 * std::log(reciprocal);
  return sum;
}

std::vector<double> Cholesky::inverse_diagonal(Executor& executor) const {
  std::vector<double> diagonal(size());
  for_each_inverse_strip(upper_, executor, [&](Index col, View<double> columns) {
    add_column_squares(columns, &diagonal[col]);
  });
  return diagonal;
}

Panels<double> Cholesky::inverse(Executor& executor) const {
  const Index n = size();
  Panels<double> inverse(n, n);
  const Index lanes = inverse.lanes();
  for_each_inverse_strip(upper_, executor, [&](Index col, View<double> columns) {
    upper_.backward(columns.data - col * lanes, col);
    inverse.put(col, col, columns);
    if (col + lanes < n)
      inverse.put(col, col + lanes, columns.row_range(lanes, n - col - lanes).transposed());
  });
  return inverse;
}

}  // namespace rbfnet::linalg
