// Seeded draws. The standard fixes its engines' output but not its distributions', so those are written here.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <unordered_map>
#include <vector>

#include "runtime/cancellation.hpp"
#include "runtime/view.hpp"

namespace rbfnet {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  double uniform() { return double(bits() >> 11) * 0x1p-53; }  // in [0, 1)
  Index below(Index bound) { return Index(bits() % std::uint64_t(bound)); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class T>
  void shuffle(std::vector<T>& values) {
    CancellationPoll poll;
    for (Index i = std::ssize(values); i > 1; --i, poll(8)) std::swap(values[i - 1], values[below(i)]);
  }

  std::vector<Index> permutation(Index size) {
    std::vector<Index> order(size);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
  }

  // Up to `count` distinct values below `bound`, in random order: a shuffle that stores only what it moved.
  std::vector<Index> sample(Index bound, Index count) {
    std::vector<Index> drawn(std::min(count, bound));
    std::unordered_map<Index, Index> moved;
    const auto slot = [&](Index position) -> Index& {
      return moved.try_emplace(position, position).first->second;
    };
    CancellationPoll poll;
    for (Index i = 0; i < std::ssize(drawn); ++i, poll(32)) {
      Index& chosen = slot(i + below(bound - i));
      drawn[i] = chosen;
      chosen = slot(i);
    }
    return drawn;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace rbfnet
