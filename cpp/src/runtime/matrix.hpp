// Storage that starts on a cache line.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <vector>

#include "runtime/view.hpp"

namespace rbfnet {

inline constexpr std::size_t kCacheLine = 64;

template <class T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLine}));
  }
  void deallocate(T* data, std::size_t) { ::operator delete(data, std::align_val_t{kCacheLine}); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

// Row-major and contiguous.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols, T fill = T{}) : rows_(rows), cols_(cols), values_(rows * cols, fill) {}

  template <class U>
  explicit Matrix(View<U> source) : Matrix(source.rows, source.cols) {
    for (Index i = 0; i < rows_; ++i)
      for (Index j = 0; j < cols_; ++j) (*this)(i, j) = static_cast<T>(source(i, j));
  }

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index size() const { return rows_ * cols_; }
  bool empty() const { return values_.empty(); }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T& operator()(Index row, Index col) { return values_[row * cols_ + col]; }
  const T& operator()(Index row, Index col) const { return values_[row * cols_ + col]; }
  std::span<T> row(Index row) { return {data() + row * cols_, std::size_t(cols_)}; }
  std::span<const T> row(Index row) const { return {data() + row * cols_, std::size_t(cols_)}; }
  std::span<T> values() { return values_; }
  std::span<const T> values() const { return values_; }

  View<T> view() { return {data(), rows_, cols_}; }
  View<const T> view() const { return {data(), rows_, cols_}; }
  operator View<const T>() const { return view(); }

 private:
  Index rows_ = 0, cols_ = 0;
  Buffer<T> values_;
};

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Uninitialised working memory, on the stack while it is small, so that small calls allocate nothing.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index size) {
    if (size > kStackSize) heap_.resize(size);
  }
  Scratch(const Scratch&) = delete;

  T* data() { return heap_.empty() ? stack_ : heap_.data(); }

 private:
  static constexpr Index kStackSize = 64 * 1024 / sizeof(T);
  alignas(kCacheLine) T stack_[kStackSize];
  Buffer<T> heap_;
};

}  // namespace rbfnet
