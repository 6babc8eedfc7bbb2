// Moving rows into and out of panels, and the cheap steps between them and the distances.
#pragma once

#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {

// Two vectors exchange their alternate runs of `Run` elements. This uses the compiler's shuffle because
// xsimd 14.1 gives wrong lanes for some of these patterns, and transposes AVX-512 through memory.
template <int Run, class T, int... Lane>
RBFNET_INLINE void exchange_runs(Vector<T>& a, Vector<T>& b, std::integer_sequence<int, Lane...>) {
  constexpr int kSize = sizeof...(Lane);
  typedef T Native __attribute__((vector_size(kSize * sizeof(T))));
  const auto x = __builtin_bit_cast(Native, a), y = __builtin_bit_cast(Native, b);
  const Native low = __builtin_shufflevector(x, y, (Lane & Run ? kSize + Lane - Run : Lane)...);
  const Native high = __builtin_shufflevector(x, y, (Lane & Run ? kSize + Lane : Lane + Run)...);
  a = __builtin_bit_cast(Vector<T>, low), b = __builtin_bit_cast(Vector<T>, high);
}

template <class T, int Run = Vector<T>::size / 2>
RBFNET_INLINE void transpose(Vector<T>* square) {
  unrolled<Vector<T>::size>([&](int i) {
    if (!(i & Run))
      exchange_runs<Run>(square[i], square[i | Run], std::make_integer_sequence<int, Vector<T>::size>{});
  });
  if constexpr (Run > 1) transpose<T, Run / 2>(square);
}

// `from` has contiguous columns and `to` contiguous rows. The last square each way overlaps the one before.
template <class T>
RBFNET_INLINE void copy_transposing(View<const T> from, View<T> to) {
  constexpr Index kSide = Vector<T>::size;
  for (Index row = 0; row < from.rows; row += kSide) {
    for (Index col = 0; col < from.cols; col += kSide) {
      const Index i = row + kSide < from.rows ? row : from.rows - kSide;
      const Index j = col + kSide < from.cols ? col : from.cols - kSide;
      Vector<T> square[kSide];
      unrolled<kSide>(
          [&](int k) { square[k] = Vector<T>::load_unaligned(from.data + i + (j + k) * from.col_stride); });
      transpose<T>(square);
      unrolled<kSide>([&](int k) { square[k].store_unaligned(to.data + (i + k) * to.row_stride + j); });
    }
  }
}

template <class From, class To>
[[gnu::flatten]] void copy(View<const From> from, View<To> to) {
  if (to.col_stride != 1 || to.cols < to.rows / 8) {
    // Walk along whichever axis is long and contiguous in the destination.
    if (to.row_stride == 1 || to.cols < Index(Vector<To>::size))
      from = from.transposed(), to = to.transposed();
  }
  if constexpr (std::is_same_v<From, To>) {
    constexpr Index kSide = Vector<To>::size;
    if (from.row_stride == 1 && to.col_stride == 1 && from.rows >= kSide && from.cols >= kSide)
      return copy_transposing(from, to);
  }
  for (Index i = 0; i < from.rows; ++i) {
    const From* __restrict source = &from(i, 0);
    To* __restrict target = &to(i, 0);
    if (from.col_stride == 1 && to.col_stride == 1) {
      for (Index j = 0; j < from.cols; ++j) target[j] = To(source[j]);
    } else {
#pragma GCC unroll 4
      for (Index j = 0; j < from.cols; ++j) target[j * to.col_stride] = To(source[j * from.col_stride]);
    }
  }
}

template <class T>
T center(T* panel, Index count, Index n_valid, const T* origin, const T* gauge) {
  const auto lane = Lanes<T>::indices();
  Lanes<T> reach = 0;
  for (Index k = 0; k < count; ++k) {
    const Lanes<T> offset = if_less(lane, T(n_valid), load_row(panel, k) - origin[k]);
    store_row(offset, panel, k);
    const Lanes<T> gauged = offset * gauge[k];
    reach = fma(gauged, gauged, reach);
  }
  const T total = reach.sum();  // keeps a NaN, which a maximum may drop
  return total == total ? reach.largest() : total;
}

template <class T>
void scale_rows(const T* from, Index count, const T* factors, T* to) {
  for (Index k = 0; k < count; ++k) store_row(load_row(from, k) * factors[k], to, k);
}

template <class T>
void scale_lanes(T* panel, Index count, const T* factors) {
  const auto factor = Lanes<T>::load(factors);
  for (Index k = 0; k < count; ++k) store_row(load_row(panel, k) * factor, panel, k);
}

template <class T>
void lift(T* panel, Index count, LocalMetric local) {
  Index next = count;
  Lanes<T> length = 0;
  for (Index k = 0; k < count; ++k) {
    const Lanes<T> z = load_row(panel, k);
    if (local == LocalMetric::full) {
      for (Index l = 0; l <= k; ++l) store_row(z * load_row(panel, l), panel, next++);
    } else if (local == LocalMetric::diagonal) {
      store_row(z * z, panel, next++);
    } else {
      length = fma(z, z, length);
    }
  }
  if (local <= LocalMetric::scalar) store_row(length, panel, next);
}

}  // namespace
}  // namespace rbfnet
