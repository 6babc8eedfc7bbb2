// Storage that starts on a cache line.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <numeric>
#include <span>
#include <vector>

#include "runtime/cancellation.hpp"
#include "runtime/view.hpp"

namespace rbfnet {

inline constexpr std::size_t kCacheLine = 64;

// Throws TooLarge for a block that memory could not hold.
void* allocate_aligned(std::size_t bytes);

template <class T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <class U>
  AlignedAllocator(const AlignedAllocator<U>&) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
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
    CancellationPoll poll;
    for (Index i = 0; i < rows_; ++i, poll(cols_))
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

// Uninitialised working memory, so that small calls allocate nothing: on the stack while it is small, and
// otherwise in a block that the thread keeps for its next call, unless that is large.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index size) {
    if (size <= kStackSize) return;
    trade_with_thread();
    if (std::ssize(heap_) < size) heap_ = Buffer<T>(size);
  }
  ~Scratch() {
    if (!heap_.empty() && std::ssize(heap_) <= kMostKept) trade_with_thread();
  }
  Scratch(const Scratch&) = delete;

  T* data() { return heap_.empty() ? stack_ : heap_.data(); }

 private:
  static constexpr Index kStackSize = 64 * 1024 / sizeof(T), kMostKept = 1024 * 1024 / sizeof(T);

  void trade_with_thread() {
    thread_local bool has_ended = false;  // exit handlers run after the destructors of a thread's variables
    if (has_ended) return;
    thread_local struct Kept {
      Buffer<T> block;
      ~Kept() { has_ended = true; }
    } kept;
    heap_.swap(kept.block);
  }

  alignas(kCacheLine) T stack_[kStackSize];
  Buffer<T> heap_;
};

}  // namespace rbfnet
