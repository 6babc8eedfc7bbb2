// The automatic width and smoothing: a search over their logarithms.
#pragma once

#include <functional>

#include "interpolate/problem.hpp"
#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

struct Tuning {
  bool epsilon = false, smoothing = false;  // which of them to choose
  double spacing = 1, extent = 1;           // the typical distance between neighbours, and across all points

  static Tuning measure(const Sites& sites, bool epsilon, bool smoothing, Executor& executor);
};

// A candidate's error, or infinity if it cannot be solved.
using SplineScore = std::function<double(const Spline&)>;

// One score from a Judge's errors: their geometric mean, in which a noisy output does not drown a clean one.
double overall(std::span<const double> errors);

// Smoothing matters from far below the kernel's change between neighbours to far above its change across the
// data.
double most_smoothing(const Spline& spline, const Tuning& tuning);
double least_smoothing(const Spline& spline, const Tuning& tuning);

// Scans the whole plausible range, in some 15 scores for the smoothing and 70 for both.
Spline tune(Spline spline, const Tuning& tuning, const SplineScore& score);

// Walks downhill from `spline`, in at most `budget` scores.
Spline retune(Spline spline, const Tuning& tuning, const SplineScore& score, int budget);

}  // namespace rbfnet::interpolate
