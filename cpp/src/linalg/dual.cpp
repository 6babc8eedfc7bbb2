#include "linalg/dual.hpp"

#include "linalg/qr.hpp"

namespace rbfnet {
namespace {

// left · right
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

}  // namespace

Triangle dual_factor(const Table& a, double ridge, Executor& executor) {
  const Table columns = a.visit([](auto view) { return Table(view.transposed()); });
  const Design design = stored_design(columns, View<const double>{nullptr, a.cols(), 0});
  return {triangularize(design, ridge, executor), a.rows()};
}

// x is corrected along with y, and never formed from the whole of y, in which it may be lost by cancellation.
DualSolution solve_dual(View<const double> a, double ridge, const Triangle& factor, const Matrix<double>& b,
                        Executor& executor) {
  DualSolution solution{{a.rows, b.cols()}, {a.cols, b.cols()}, b};
  auto& [y, x, gap] = solution;
  for (int pass = 0; pass < 3; ++pass) {
    factor.solve_normal(gap.view(), executor);
    add_to(y.values(), gap.values());
    add_to(x.values(), multiply(a.transposed(), gap, executor).values());
    gap = multiply(a, x, executor);
    for (Index i = 0; i < b.size(); ++i) gap.data()[i] = b.data()[i] - gap.data()[i] - ridge * y.data()[i];
  }
  return solution;
}

}  // namespace rbfnet
