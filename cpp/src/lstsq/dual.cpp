#include "lstsq/dual.hpp"

#include "linalg/product.hpp"
#include "lstsq/qr.hpp"

namespace rbfnet::lstsq {

linalg::Triangle dual_factor(const Table& a, double ridge, Executor& executor) {
  const Table columns = a.visit([](auto view) { return Table(view.transposed()); });
  const Design design = stored_design(columns, View<const double>{nullptr, a.cols(), 0});
  return {triangularize(design, ridge, executor), a.rows()};
}

// x is corrected along with y, and never formed from the whole of y, in which it may be lost by cancellation.
DualSolution solve_dual(View<const double> a, double ridge, const linalg::Triangle& factor,
                        const Matrix<double>& b, Executor& executor) {
  DualSolution solution{{a.rows, b.cols()}, {a.cols, b.cols()}, b};
  auto& [y, x, gap] = solution;
  for (int pass = 0; pass < 3; ++pass) {
    factor.solve_normal(gap.view(), executor);
    linalg::add_to(y.values(), gap.values());
    linalg::add_to(x.values(), linalg::multiply(a.transposed(), gap, executor).values());
    gap = linalg::multiply(a, x, executor);
    for (Index i = 0; i < b.size(); ++i) gap.data()[i] = b.data()[i] - gap.data()[i] - ridge * y.data()[i];
  }
  return solution;
}

}  // namespace rbfnet::lstsq
