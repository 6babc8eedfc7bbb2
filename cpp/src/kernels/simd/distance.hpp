// Squared distances between some points and the lanes of a panel.
#pragma once

#include "kernels/simd/bases.hpp"
#include "kernels/simd/tile.hpp"

namespace rbfnet {
namespace {

// Hands each point's row of expanded squared distances, which rounding can make negative, to `finish`.
template <int Rows = kTileRows, class T, class Finish>
RBFNET_INLINE void sweep_expansion(const Expansion<T> terms, Finish finish) {
  const auto start = [=](Index i) { return Lanes<T>::load(terms.lane_offsets) + terms.point_offsets[i]; };
  sweep<Rows>(terms.points, terms.panel, kLanes<T>, start, multiply_add<T>, finish);
}

template <class T>
[[gnu::flatten]] void expand(const Expansion<T>& terms, T* tile, Index tile_stride) {
  sweep_expansion(terms, [=](Index i, Lanes<T> u) { max(u, 0).store(tile + i * tile_stride); });
}

template <Basis B, class T>
[[gnu::flatten]] void expand_and_sum(const Expansion<T>& terms, const T* weights, T* sums) {
  Lanes<T> sum = 0;
  const auto add_up = [&](auto value_of) {
    constexpr int kRows = kTileRows * 3 / 4;  // the basis needs registers too
    sweep_expansion<kRows>(terms, [&](Index i, Lanes<T> u) { sum = fma(weights[i], value_of(u), sum); });
  };
  if (B == Basis::gaussian && terms.is_in_range) {
    add_up([](Lanes<T> u) { return decay_in_range(u); });
  } else {
    add_up([](Lanes<T> u) { return respond<B>(max(u, 0)).value; });
  }
  (Lanes<T>::load(sums) + sum).store(sums);
}

// A root or a quotient overlaps the next product. A Matérn has too many steps to fit beside the tile.
template <Basis B, class T>
constexpr decltype(BasisKernels<T>::expand_and_sum) fused_sum() {
  if constexpr (traits(B).is_smooth_in_square && B != Basis::matern32 && B != Basis::matern52 &&
                !is_compact(B) && !shares_roots<B, T>())
    return expand_and_sum<B, T>;
  else
    return nullptr;
}

template <Norm N, class T>
RBFNET_INLINE Lanes<T> add_coordinate(Lanes<T> sum, Lanes<T> coordinate) {
  if constexpr (N == Norm::euclidean)
    return fma(coordinate, coordinate, sum);
  else
    return fma(abs(coordinate), 1, sum);  // the adders are busy subtracting
}

template <Norm N, class T>
RBFNET_INLINE Lanes<T> squared_length(Lanes<T> sum) {
  if constexpr (N == Norm::euclidean)
    return sum;
  else
    return sum * sum;
}

template <Norm N, class T>
[[gnu::flatten]] void subtract_under(const Differences<T>& terms, LocalMetric local, T* tile,
                                     Index tile_stride, T* scratch) {
  constexpr int kRows = kTileRows * 3 / 4;  // the differences need registers too
  const View<const T> points = terms.points;
  const T *panel = terms.panel, *factors = terms.factors, *lane_factors = terms.lane_factors;
  const Index depth = points.cols;
  const auto store = [=](Index i, Lanes<T> u) { u.store(tile + i * tile_stride); };

  if (local == LocalMetric::full) {
    for (Index i = 0; i < points.rows; ++i) {
      for (Index k = 0; k < depth; ++k) store_row(load_row(panel, k) - points(i, k), scratch, k);
      Lanes<T> sum = 0;
      sweep(View<const T>{factors + i * depth * depth, depth, depth}, scratch, kLanes<T>, from_zero<T>,
            multiply_add<T>, [&](Index, Lanes<T> coordinate) { sum = add_coordinate<N>(sum, coordinate); });
      store(i, squared_length<N>(sum));
    }
  } else if (local == LocalMetric::diagonal) {
    const auto step = [&](Lanes<T> sum, const T* point, Lanes<T> row) {
      return add_coordinate<N>(sum, (*point - row) * factors[point - points.data]);
    };
    sweep<kRows>(points, panel, kLanes<T>, from_zero<T>, step,
                 [=](Index i, Lanes<T> sum) { store(i, squared_length<N>(sum)); });
  } else {
    const auto step = [](Lanes<T> sum, const T* point, Lanes<T> row) {
      return add_coordinate<N>(sum, *point - row);
    };
    sweep<kRows>(points, panel, kLanes<T>, from_zero<T>, step, [&](Index i, Lanes<T> sum) {
      store(i, squared_length<N>(sum) * (lane_factors ? Lanes<T>::load(lane_factors) : Lanes<T>(factors[i])));
    });
  }
}

template <class T>
void subtract(const Differences<T>& terms, Norm norm, LocalMetric local, T* tile, Index tile_stride,
              T* scratch) {
  const auto kernel =
      norm == Norm::euclidean ? subtract_under<Norm::euclidean, T> : subtract_under<Norm::manhattan, T>;
  kernel(terms, local, tile, tile_stride, scratch);
}

}  // namespace
}  // namespace rbfnet
