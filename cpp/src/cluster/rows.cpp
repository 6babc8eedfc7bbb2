#include "cluster/rows.hpp"

#include "runtime/host.hpp"

namespace rbfnet::cluster {

Rows::Rows(const Table& X, std::span<const double> weights, Executor& executor)
    : table_(X), weights_(weights) {
  X.visit([&]<class T>(View<const T> view) {
    if (view.col_stride == 1 || view.cols == 1) return;
    require_memory(double(view.rows) * view.cols * sizeof(T), "A row-major copy of X", "pass X in C order");
    auto& matrix = copy_.emplace<Matrix<T>>(view.rows, view.cols);
    executor.for_each_range(view.rows, 32.0 * view.cols, [&](Index first, Index count) {
      copy(view.row_range(first, count), matrix.view().row_range(first, count));
    });
    table_ = matrix;
  });
}

}  // namespace rbfnet::cluster
