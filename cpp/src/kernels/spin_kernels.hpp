// Kernels for networks whose units are +1 or −1.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet {

inline constexpr Index kSignsPerWord = 32;

// Unit i's field is bias[i] + Σ weights[k] · state[units[k]], over k from begins[i] up to ends[i].
template <class T>
struct Links {
  const Index *begins, *ends;
  const std::int32_t* units;
  const T *weights, *bias;
};

// The randomness of annealing: each unit takes its lanes' draws from a random place in one table.
template <class T>
struct Heat {
  static constexpr int kTableBits = 13;

  const T* draws;  // 2^kTableBits exponential variates, and a panel row more
  std::uint64_t generator;
  T temperature;
};

template <class T>
struct SpinKernelsOf {
  // With the units of one state in the lanes:

  // For one panel row, targets ← the sign of fields − self · states, or the state where that is within the
  // tolerance of 0. Returns a bit for each lane whose target is not its state.
  std::uint64_t (*respond)(const T* fields, const T* self, const T* tolerances, const T* states, T* targets);
  // Lists the places where `count` panel rows differ, and returns their number.
  Index (*list_differences)(const T* a, const T* b, Index count, std::int32_t* places);
  // sums += factor · values, over `count` panel rows.
  void (*add_scaled)(T factor, const T* values, Index count, T* sums);

  // The number of values that are ±1 or `also`, among any count of them.
  Index (*count_spins)(const T* values, Index count, T also);
  // Packs rows of whole panel rows, a bit for each −1: first a word of every state, then the next word of
  // every state. Returns the number of values that are not 0.
  Index (*pack_signs)(const View<const T>& states, std::uint32_t* signs);
  // out += states · right, for packed states and contiguous rows of whole panel rows.
  void (*add_signed)(const std::uint32_t* signs, const View<const T>& right, const View<T>& out);

  // With a state in each lane of `panel`, for the units from `begin` up to `end`:

  // Offers each unit in turn a flip, by Metropolis's rule.
  void (*anneal)(const Links<T>& links, Index begin, Index end, Heat<T>& heat, T* panel);
  // sums[lane] += Σ state · field
  void (*align)(const Links<T>& links, Index begin, Index end, const T* panel, T* sums);
};

struct SpinKernels {
  SpinKernelsOf<float> float32;
  SpinKernelsOf<double> float64;
};

}  // namespace rbfnet
