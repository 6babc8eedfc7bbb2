// The register tile behind every product and distance.
#pragma once

#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {

// For each row i of `left`: sum = start(i); sum = step(sum, &left(i, k), panel[k]) for each k; finish(i,
// sum). Rows go `Rows` at a time and share the loads of the panel; what is left over goes in smaller groups.
// A row's result does not depend on the group it falls in.
template <int Rows = kTileRows, bool Prefetches = false, class T, class Start, class Step, class Finish>
RBFNET_INLINE void sweep(const View<const T> left, const T* panel, Index panel_stride, Start start, Step step,
                         Finish finish, Index first = 0) {
  for (; first + Rows <= left.rows; first += Rows) {
    Lanes<T> sums[Rows];
    unrolled<Rows>([&](int i) { sums[i] = start(first + i); });
    const T* values = left.data + first * left.row_stride;
    const T* panel_row = panel;
    for (Index k = 0; k < left.cols; ++k, values += left.col_stride, panel_row += panel_stride) {
      const auto row = Lanes<T>::load(panel_row);
      if constexpr (Prefetches) {  // the operands of a long product come from L2

        unrolled<(sizeof(row) + 63) / 64>(
            [&](int line) { __builtin_prefetch(panel_row + 8 * panel_stride + line * 64 / sizeof(T)); });
        __builtin_prefetch(values + 8 * left.col_stride);
      }
      unrolled<Rows>([&](int i) { sums[i] = step(sums[i], values + i * left.row_stride, row); });
    }
    unrolled<Rows>([&](int i) { finish(first + i, sums[i]); });
  }
  if constexpr (Rows > 1) sweep<Rows / 2>(left, panel, panel_stride, start, step, finish, first);
}

template <class T>
constexpr auto from_zero = [](Index) { return Lanes<T>(0); };

template <class T>
constexpr auto multiply_add =
    [](Lanes<T> sum, const T* value, Lanes<T> row) { return fma(*value, row, sum); };

template <class T>
[[gnu::flatten]] void product(const View<const T>& left, const T* panel, Index panel_stride, T* out,
                              Index out_stride, Update update) {
  const T sign = update == Update::subtract ? -1 : 1;
  sweep<kTileRows, true>(left, panel, panel_stride, from_zero<T>, multiply_add<T>,
                         [=](Index i, Lanes<T> sum) {
                           T* row = out + i * out_stride;
                           (update == Update::assign ? sum : fma(sign, sum, Lanes<T>::load(row))).store(row);
                         });
}

template <class T>
T dot(const T* a, const T* b, Index count) {
  Lanes<T> total = 0;
  for (Index i = 0; i < count; ++i) total = fma(load_row(a, i), load_row(b, i), total);
  return total.sum();
}

}  // namespace
}  // namespace rbfnet
