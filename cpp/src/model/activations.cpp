#include "model/activations.hpp"

#include "kernels/dispatch.hpp"

namespace rbfnet::model {

namespace {

constexpr double kFloat32Tolerance = 2e-5;

// Preparing a centre costs as much as a hundred distances, and under a shared metric the two sides can swap.
// Any metric but one plain width is applied about the centres' median, which a far row could then be.
bool pays_to_swap(const Units& units, const Table& X) {
  const Index d = units.n_features();
  const bool is_shared = units.sigma.rows() == 1 && units.inv_cov.rows() <= d;
  const bool is_plain = units.sigma.size() == 1 && units.inv_cov.empty();
  const Index most_rows = is_plain ? (X.is_float32() ? 100 : 200) : is_shared ? 1 : 0;
  return X.rows() > 0 && X.rows() <= std::min(most_rows, units.count() / 2) && X.cols() == d;
}

}  // namespace

Activations::Activations(const Units& units, bool with_float32, Executor& executor)
    : tiers_(units,
             {.error = [](auto errors, const Extent&, double) { return activation_error(errors); },
              .float32_tolerance = with_float32 ? kFloat32Tolerance : 0,
              .survives_overflow = growth(units.basis) == 0},
             executor) {}

template <class Q>
void Activations::write(const Table& X, View<Q> out, bool squared_distances, Executor& executor) const {
  const Index m = tiers_.count();
  const auto write_block = [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
    layer.for_each_tile(block, [&](Index first, Index count) {
      if (!squared_distances) layer.basis_kernels().activate(block.tile, count, nullptr);
      copy(View<const T>{block.tile, count, block.n_rows, layer.lanes()}.transposed(),
           out.row_range(row, block.n_rows).col_range(first, count));
    });
  };
  tiers_.for_each_block(X, X.is_float32(), 0, 16.0 * m, executor, write_block);
}

template <class Q>
void write_activations(const Units& units, const Table& X, View<Q> out, bool squared_distances,
                       Executor& executor) {
  if (pays_to_swap(units, X)) {
    const Units rows{X.visit([](auto view) { return Matrix<double>(view); }), units.sigma, units.inv_cov,
                     units.basis, units.norm};
    try {
      return Activations(rows, false, executor)
          .write(units.centers, out.transposed(), squared_distances, executor);
    } catch (const std::invalid_argument&) {
      // The message would name the wrong side, so the call below gives it.
    }
  }
  Activations(units, X.is_float32(), executor).write(X, out, squared_distances, executor);
}

std::vector<Nearest> nearest_units(Units units, const Table& X, Executor& executor) {
  units.basis = Basis::linear;
  std::vector<Nearest> nearest(X.rows());
  const auto search_block = [&](const auto& layer, const auto& block, Index row) {
    layer.for_each_tile(block, [&](Index first, Index count) {
      for (Index j = 0; j < count; ++j)
        for (Index i = 0; i < block.n_rows; ++i)
          if (const double square = block.tile[j * layer.lanes() + i]; square < nearest[row + i].square)
            nearest[row + i] = {first + j, square};
    });
  };
  Activations(units, false, executor)
      .tiers()
      .for_each_block(X, false, 0, 16.0 * units.count(), executor, search_block);
  return nearest;
}

Matrix<double> metric_coordinates(const Units& units, const Table& X, Executor& executor) {
  const Metric metric(units, executor);
  const Layer<double> layer(units, metric, Extent(units, metric, {}), Form::subtracted);
  Matrix<double> coordinates(X.rows(), layer.rank());
  const Index lanes = layer.lanes();
  const double work = lanes * (16.0 * X.cols() + 2.0 * metric.projection.size());
  executor.for_each_range(ceil_div(X.rows(), lanes), work, [&](Index first, Index count) {
    Scratch<double> scratch(layer.block_size() * lanes);
    for (Index row = first * lanes; row < (first + count) * lanes; row += lanes) {
      const auto block = layer.block_in(scratch.data(), std::min(lanes, X.rows() - row));
      layer.load(X.row_range(row, block.n_rows), block);
      copy(View<const double>{block.features, layer.rank(), block.n_rows, lanes}.transposed(),
           coordinates.view().row_range(row, block.n_rows));
    }
  });
  return coordinates;
}

template void write_activations(const Units&, const Table&, View<float>, bool, Executor&);
template void write_activations(const Units&, const Table&, View<double>, bool, Executor&);
template void Activations::write(const Table&, View<float>, bool, Executor&) const;
template void Activations::write(const Table&, View<double>, bool, Executor&) const;

}  // namespace rbfnet::model
