// A matrix stored as the product kernel wants it: strips of one panel's width, each contiguous.
#pragma once

#include <algorithm>
#include <memory>

#include "kernels/dispatch.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// Two strips this deep share the L1 cache, and a square of this side takes a third of the smallest L2.
inline constexpr Index kBlockSide = 3 * kMaxLanes;

template <class T>
class Panels {
 public:
  // Only the last strip, which holds the padding, starts as zero: memory that is never used is never touched.
  Panels(Index rows, Index cols)
      : rows_(rows), cols_(cols), values_(AlignedAllocator<T>().allocate(rows * round_up(cols, lanes_))) {
    if (cols % lanes_) std::fill_n(strip(cols - cols % lanes_), rows * lanes_, T(0));
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index lanes() const { return lanes_; }
  void clear() { std::fill_n(strip(0), rows_ * round_up(cols_, lanes_), T(0)); }

  // The strip that starts at column `col`, a multiple of lanes(), from `row` down.
  T* strip(Index col, Index row = 0) const { return values_.get() + col * rows_ + row * lanes_; }
  // Some rows of that strip, cut off before column `end`.
  View<T> strip_view(Index col, Range rows, Index end) const {
    return {strip(col, rows.begin), rows.size(), std::min(lanes_, end - col), lanes_};
  }
  View<T> column(Index col) const { return {strip(col - col % lanes_) + col % lanes_, rows_, 1, lanes_}; }
  T& operator()(Index row, Index col) const { return column(col)(row, 0); }

  // Copy a view in or out, with its first element at (row, col).
  template <class U>
  void put(Index row, Index col, View<U> from) {
    for_each_piece(row, col, from, [](View<T> mine, View<U> theirs) { copy(theirs, mine); });
  }
  template <class U>
  void get(Index row, Index col, View<U> to) const {
    for_each_piece(row, col, to, [](View<T> mine, View<U> theirs) { copy(mine, theirs); });
  }

  Matrix<T> to_matrix() const {
    Matrix<T> matrix(rows_, cols_);
    get(0, 0, matrix.view());
    return matrix;
  }

  // out ⟵ this[depth, cols]ᵀ · panel, where both are contiguous panels and `cols` begins a strip.
  void multiply_transposed(Range depth, Range cols, const T* panel, T* out, Update update) const {
    for (Index col = cols.begin; col < cols.end; col += lanes_, out += lanes_ * lanes_)
      product_(strip_view(col, depth, cols.end).transposed(), panel, lanes_, out, lanes_, update);
  }

 private:
  struct Release {
    void operator()(T* values) const { AlignedAllocator<T>().deallocate(values, 0); }
  };

  template <class U, class Visitor>
  void for_each_piece(Index row, Index col, View<U> view, Visitor visit) const {
    Index lane = col % lanes_;
    for (Index done = 0; done < view.cols; lane = 0) {
      const Index width = std::min(lanes_ - lane, view.cols - done);
      visit({strip(col + done - lane, row) + lane, view.rows, width, lanes_}, view.col_range(done, width));
      done += width;
    }
  }

  decltype(Kernels<T>::product) product_ = kernels<T>().product;
  Index lanes_ = kernels<T>().lanes, rows_, cols_;
  std::unique_ptr<T, Release> values_;
};

inline void add_to(std::span<double> total, std::span<const double> more) {
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += more[i];
}

// sums[lane] += Σᵢ view(i, lane)², for contiguous rows.
template <class T>
void add_column_squares(View<T> view, double* __restrict sums) {
  for (Index i = 0; i < view.rows; ++i) {
    const T* row = &view(i, 0);
    for (Index j = 0; j < view.cols; ++j) sums[j] += double(row[j]) * row[j];
  }
}

}  // namespace rbfnet::linalg
