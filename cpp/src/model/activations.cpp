#include "model/activations.hpp"

#include "kernels/dispatch.hpp"

namespace rbfnet {

constexpr double kFloat32Tolerance = 2e-5;

Activations::Activations(const Units& units, bool with_float32, Executor& executor)
    : ladder_(units,
              {.error = [](auto errors, const Extent&, double) { return activation_error(errors); },
               .float32_tolerance = with_float32 ? kFloat32Tolerance : 0,
               .survives_overflow = growth(units.basis) == 0},
              executor) {}

template <class Q>
void Activations::write(const Table& X, View<Q> out, bool squared_distances, Executor& executor) const {
  const Index m = ladder_.count();
  const auto write_block = [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
    for (Index first = 0; first < m; first += kTileCenters) {
      const Index count = std::min(kTileCenters, m - first);
      layer.measure(block, first, count);
      if (!squared_distances) layer.basis_kernels().activate(block.tile, count, nullptr);
      copy(View<const T>{block.tile, count, block.n_rows, layer.lanes()}.transposed(),
           out.row_range(row, block.n_rows).col_range(first, count));
    }
  };
  ladder_.for_each_block(X, X.is_float32(), 0, 16.0 * m, executor, write_block);
}

template void Activations::write(const Table&, View<float>, bool, Executor&) const;
template void Activations::write(const Table&, View<double>, bool, Executor&) const;

}  // namespace rbfnet
