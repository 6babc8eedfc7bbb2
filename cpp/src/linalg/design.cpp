#include "linalg/design.hpp"

#include <cmath>
#include <numeric>

namespace rbfnet {

double Design::total_weight() const {
  return weights.empty() ? double(n_rows) : std::accumulate(weights.begin(), weights.end(), 0.0);
}

template <class T>
void Design::load(Range rows, Panels<T>& block, Index at) const {
  DesignBlock receiver(block, at);
  fill(rows.begin, rows.size(), receiver);
  if (weights.empty()) return;
  Scratch<T> roots(rows.size());
  for (Index i = 0; i < rows.size(); ++i) roots.data()[i] = T(std::sqrt(weights[rows.begin + i]));
  for (Index col = 0; col < width(); col += block.lanes())
    kernels<T>().scale_rows(block.strip(col, at), rows.size(), roots.data(), block.strip(col, at));
}

template <class T>
void Design::load(Range rows, Panels<T>& block, Executor& executor) const {
  executor.for_each(ceil_div(rows.size(), kMaxLanes), rows.size() * (work_per_row + 16.0 * width()),
                    [&](Index task) { load(rows.piece(task, kMaxLanes), block, task * kMaxLanes); });
}

template void Design::load(Range, Panels<float>&, Index) const;
template void Design::load(Range, Panels<double>&, Index) const;
template void Design::load(Range, Panels<float>&, Executor&) const;
template void Design::load(Range, Panels<double>&, Executor&) const;

Design stored_design(const Table& a, const Table& b) {
  const auto fill = [a, b](Index first, Index count, DesignBlock& block) {
    block.put(0, 0, a.row_range(first, count));
    block.put(0, a.cols(), b.row_range(first, count));
  };
  return {a.rows(), a.cols(), b.cols(), fill};
}

}  // namespace rbfnet
