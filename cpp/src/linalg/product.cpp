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

void multiply_wide(View<const double> left, View<const double> right, View<double> out, Update update,
                   Executor& executor) {
  const Kernels<double>& simd = kernels<double>();
  const Index lanes = simd.lanes;
  // A shallow product is bound by memory, so a task takes a long run of each row.
  const Index n_strips = std::clamp<Index>(kBlockSide / std::max<Index>(left.cols, 1), 1, 16),
              width = n_strips * lanes;
  const Index height = n_strips > 1 ? kMaxLanes / 2 : left.rows;
  executor.run(
      ceil_div(out.cols, width), 2.0 * out.rows * out.cols * (left.cols + 8), [&](Executor::Tasks& tasks) {
        Panels<double> panels(right.rows, width);
        Matrix<double> ragged(height, lanes);
        while (const auto task = tasks.next()) {
          const Range cols = Range{0, out.cols}.piece(*task, width);
          if (cols.size() < width) panels.clear();
          panels.put(0, 0, part(right, {0, right.rows}, cols));
          for (Index first = 0; first < out.rows; first += height)
            for (Index col = 0; col < cols.size(); col += lanes) {
              const Range rows{first, std::min(first + height, out.rows)};
              const View<double> own = part(out, rows, cols.piece(col / lanes, lanes)),
                                 sums = own.cols == lanes ? own
                                                          : part(ragged.view(), {0, own.rows}, {0, own.cols});
              if (own.cols < lanes && update != Update::assign) copy(own, sums);
              simd.product(left.row_range(first, own.rows), panels.strip(col), lanes, sums.data,
                           sums.row_stride, update);
              if (own.cols < lanes) copy(sums, own);
            }
        }
      });
}

}  // namespace rbfnet::linalg
