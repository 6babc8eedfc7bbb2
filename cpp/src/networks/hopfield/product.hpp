// Products of a batch of states with a matrix.
#pragma once

#include <numeric>
#include <vector>

#include "kernels/spin_kernels.hpp"
#include "linalg/panels.hpp"

namespace rbfnet::hopfield {

template <class T>
const SpinKernelsOf<T>& spin_kernels() {
  const SpinKernels& set = *active_instruction_set().kernels->spins;
  if constexpr (std::is_same_v<T, float>) {
    return set.float32;
  } else {
    return set.float64;
  }
}

// Four units of ±1 have only 16 states. A batch that is large enough, and has no unknowns, therefore looks
// their sums up in tables, and makes one addition in place of four FMAs.
template <class T>
class StateProduct {
 public:
  // Ranges of units begin at multiples of this.
  static constexpr Index kStep = std::lcm(kSignsPerWord, kMaxLanes);
  static constexpr Index kMinTabledStates = 20;

  // `states` has contiguous rows, padded from `n_units` on to whole panel rows.
  StateProduct(View<const T> states, Index n_units) : states_(states) {
    if (states.rows < kMinTabledStates) return;
    signs_.resize(ceil_div(states.cols, kSignsPerWord) * states.rows);
    if (spin_kernels<T>().pack_signs(states, signs_.data()) < states.rows * n_units) signs_.clear();
  }

  // out[:, cols] += states[:, units] · right[units, cols], where `cols` are whole strips.
  void add(View<const T> right, Range units, Range cols, View<T> out) const {
    const Kernels<T>& simd = kernels<T>();
    if (!signs_.empty()) {
      const std::uint32_t* signs = signs_.data() + units.begin / kSignsPerWord * states_.rows;
      return spin_kernels<T>().add_signed(signs, part(right, units, cols),
                                          out.col_range(cols.begin, cols.size()));
    }
    // A few states are bound by memory, and the prefetcher follows only so many rows of `right`.
    const Index depth = std::min(8 * states_.rows, linalg::kBlockSide);
    for (Index row = units.begin; row < units.end; row += depth) {
      const View<const T> some = states_.col_range(row, std::min(depth, units.end - row));
      for (Index col = cols.begin; col < cols.end; col += simd.lanes)
        simd.product(some, &right(row, col), right.row_stride, &out(0, col), out.row_stride, Update::add);
    }
  }

  // The cost of `add` for each element of `right`, in floating-point operations.
  double work_per_element() const { return 2.0 * states_.rows + 4; }

 private:
  View<const T> states_;
  std::vector<std::uint32_t> signs_;
};

}  // namespace rbfnet::hopfield
