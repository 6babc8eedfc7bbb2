// The nearest points that a search has met so far. Which point beats which is unpredictable, so they are
// sifted, ranked and merged with few branches.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "neighbors/kd_tree.hpp"

namespace rbfnet::neighbors {

class Shortlist {
 public:
  static constexpr Neighbor kNone{std::numeric_limits<Index>::max(), HUGE_VAL};  // never admitted

  Shortlist(std::span<Neighbor> slots, double reach)
      : slots_(slots.data()), capacity_(std::ssize(slots)), worst_{kNone.index, reach} {}

  bool admits(const Neighbor& candidate) const { return candidate < worst_; }
  double reach() const { return worst_.square; }

  // Considers the points `indices`, without those whose square is not above `beyond`.
  template <int kSize>
  void offer(const double (&squares)[kSize], std::span<const Index> indices, double beyond) {
    unsigned hopefuls = (1u << indices.size()) - 1;  // a bit for each
    if (reach() < HUGE_VAL) hopefuls &= within(squares, reach());
    if (beyond >= 0) hopefuls &= ~within(squares, beyond);
    if (hopefuls == 0) return;
    Neighbor batch[kSize];
    int count = 0;
    const std::array ranks = rough_ranks(squares, hopefuls);
    for (; hopefuls; hopefuls &= hopefuls - 1, ++count) {
      const int i = std::countr_zero(hopefuls);
      batch[ranks[i]] = {indices[i], squares[i]};
    }
    if (!std::is_sorted(batch, batch + count)) std::sort(batch, batch + count);
    is_heap() ? push(batch, count) : merge(batch, count);
    if (count_ == capacity_) worst_ = slots_[is_heap() ? 0 : count_ - 1];
  }

  std::span<Neighbor> sorted() {
    if (is_heap()) std::sort(slots_, slots_ + count_);
    return {slots_, std::size_t(count_)};
  }

 private:
  bool is_heap() const { return capacity_ > 1000; }

  template <int kSize>
  static unsigned within(const double (&squares)[kSize], double reach) {
    using Pair [[gnu::vector_size(16)]] = double;
    using Bits = decltype(Pair{} <= Pair{});
    Bits bits{};
    for (int i = 0; i < kSize; i += 2)
      bits |= (Pair{squares[i], squares[i + 1]} <= reach) & Bits{1 << i, 2 << i};
    return unsigned(bits[0] | bits[1]);
  }

  // Each hopeful's place among them by the leading bits of its square, which vectors of integers can compare.
  template <int kSize>
  static std::array<std::int32_t, kSize> rough_ranks(const double (&squares)[kSize], unsigned hopefuls) {
    static_assert(std::has_single_bit(unsigned(kSize)));
    using Four [[gnu::vector_size(16)]] = std::int32_t;
    std::array<std::int32_t, kSize> keys;
    for (int i = 0; i < kSize; ++i)
      keys[i] = (std::int32_t(std::bit_cast<std::uint64_t>(squares[i]) >> 32) & -kSize) | i;
    Four ranks[kSize / 4] = {};
    for (; hopefuls; hopefuls &= hopefuls - 1)
      for (int i = 0; i < kSize; i += 4)
        ranks[i / 4] -=
            keys[std::countr_zero(hopefuls)] < Four{keys[i], keys[i + 1], keys[i + 2], keys[i + 3]};
    return std::bit_cast<std::array<std::int32_t, kSize>>(ranks);
  }

  // From the back, dropping what no longer fits.
  void merge(const Neighbor* batch, Index n_new) {
    Index n_old = count_;
    n_new = std::min(n_new, capacity_);
    count_ = std::min(n_old + n_new, capacity_);
    while (n_old + n_new > capacity_) {
      const bool is_old = batch[n_new - 1] < slots_[n_old - 1];
      n_old -= is_old, n_new -= !is_old;
    }
    for (; n_new > 0; --n_new) {
      const Neighbor last = batch[n_new - 1];
      for (; n_old > 0 && last < slots_[n_old - 1]; --n_old) slots_[n_old + n_new - 1] = slots_[n_old - 1];
      slots_[n_old + n_new - 1] = last;
    }
  }

  void push(const Neighbor* batch, Index n_new) {
    for (const Neighbor& candidate : std::span(batch, n_new)) {
      if (count_ == capacity_) {
        if (slots_[0] < candidate) return;
        std::pop_heap(slots_, slots_ + count_--);
      }
      slots_[count_++] = candidate;
      std::push_heap(slots_, slots_ + count_);
    }
  }

  Neighbor* slots_;  // in order, or in a heap if they are many
  Index capacity_, count_ = 0;
  Neighbor worst_;
};

}  // namespace rbfnet::neighbors
