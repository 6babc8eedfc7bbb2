#include "linalg/product.hpp"

#include "linalg/panels.hpp"

namespace rbfnet::linalg {

Matrix<double> multiply(View<const double> left, View<const double> right, Executor& executor) {
  Matrix<double> result(left.rows, right.cols);
  const Kernels<double>& simd = kernels<double>();
  const Index lanes = simd.lanes, n_strips = ceil_div(right.cols, lanes),
              n_groups = ceil_div(left.rows, kMaxLanes);
  executor.for_each(n_groups * n_strips, 2.0 * left.rows * left.cols * n_strips * lanes, [&](Index task) {
    const Range rows = Range{0, left.rows}.piece(task / n_strips, kMaxLanes);
    const Range cols = Range{0, right.cols}.piece(task % n_strips, lanes);
    Panels<double> panel(std::min(left.cols, kBlockSide), cols.size()), sums(rows.size(), cols.size());
    for (Index i = 0; i * kBlockSide < left.cols; ++i) {
      const Range depth = Range{0, left.cols}.piece(i, kBlockSide);
      panel.put(0, 0, part(right, depth, cols));
      simd.product(part(left, rows, depth), panel.strip(0), lanes, sums.strip(0), lanes,
                   i == 0 ? Update::assign : Update::add);
    }
    sums.get(0, 0, part(result.view(), rows, cols));
  });
  return result;
}

}  // namespace rbfnet::linalg
