#include "lstsq/design.hpp"

#include <cmath>
#include <numeric>

namespace rbfnet::lstsq {

double Design::total_weight() const {
  return weights.empty() ? double(n_rows) : std::accumulate(weights.begin(), weights.end(), 0.0);
}

void Design::load(Range rows, linalg::Panels<double>& block, Index at) const {
  DesignBlock receiver(block, at);
  fill(rows.begin, rows.size(), receiver);
  if (weights.empty()) return;
  Scratch<double> roots(rows.size());
  for (Index i = 0; i < rows.size(); ++i) roots.data()[i] = std::sqrt(weights[rows.begin + i]);
  for (Index col = 0; col < width(); col += block.lanes())
    kernels<double>().scale_rows(block.strip(col, at), rows.size(), roots.data(), block.strip(col, at));
}

void Design::load(Range rows, linalg::Panels<double>& block, Executor& executor) const {
  executor.for_each(ceil_div(rows.size(), kMaxLanes), rows.size() * (work_per_row + 16.0 * width()),
                    [&](Index task) { load(rows.piece(task, kMaxLanes), block, task * kMaxLanes); });
}

Matrix<double> Design::store(Executor& executor) const {
  Matrix<double> rows(n_rows, width());
  executor.for_each(ceil_div(n_rows, kMaxLanes), n_rows * (work_per_row + 32.0 * width()), [&](Index task) {
    const Range piece = Range{0, n_rows}.piece(task, kMaxLanes);
    linalg::Panels<double> block(piece.size(), width());
    load(piece, block);
    block.get(0, 0, rows.view().row_range(piece.begin, piece.size()));
  });
  return rows;
}

Design stored_design(View<const double> rows, Index n_columns) {
  return stored_design(rows.col_range(0, n_columns), rows.col_range(n_columns, rows.cols - n_columns));
}

Design stored_design(const Table& a, const Table& b) {
  const auto fill = [a, b](Index first, Index count, DesignBlock& block) {
    block.put(0, 0, a.row_range(first, count));
    block.put(0, a.cols(), b.row_range(first, count));
  };
  return {a.rows(), a.cols(), b.cols(), fill};
}

}  // namespace rbfnet::lstsq
