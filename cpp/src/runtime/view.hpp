// Non-owning views of matrices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace rbfnet {

// The type of std::ssize, which on macOS is not that of std::int64_t.
using Index = std::ptrdiff_t;
static_assert(sizeof(Index) == 8, "rbfnet needs a 64-bit system");

constexpr Index ceil_div(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return ceil_div(value, step) * step; }

// Strides count elements and may be zero or negative.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = cols, col_stride = 1;

  T& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }

  View row_range(Index first, Index count) const {
    return {data + first * row_stride, count, cols, row_stride, col_stride};
  }
  View col_range(Index first, Index count) const {
    return {data + first * col_stride, rows, count, row_stride, col_stride};
  }
  View transposed() const { return {data, cols, rows, col_stride, row_stride}; }

  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, row_stride, col_stride};
  }
};

// The indices from `begin` up to, but without, `end`.
struct Range {
  Index begin, end;

  Index size() const { return end - begin; }
  // Piece `index` of this range cut into steps.
  Range piece(Index index, Index step) const {
    return {begin + index * step, begin + (index + 1) * step < end ? begin + (index + 1) * step : end};
  }
};

template <class T>
View<T> part(View<T> view, Range rows, Range cols) {
  return view.row_range(rows.begin, rows.size()).col_range(cols.begin, cols.size());
}

}  // namespace rbfnet
