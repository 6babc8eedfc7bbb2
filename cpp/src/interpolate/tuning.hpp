// The automatic width and smoothing: a search over their logarithms.
#pragma once

#include <functional>

#include "interpolate/problem.hpp"

namespace rbfnet::interpolate {

struct Tuning {
  bool epsilon = false, smoothing = false;  // which of them to choose
  double spacing = 1, extent = 1;           // the typical distance between neighbours, and across all points
};

// A candidate's error, or infinity if it cannot be solved.
using SplineScore = std::function<double(const Spline&)>;

// Scans the whole plausible range, in some 15 scores for the smoothing and 70 for both.
Spline tune(Spline spline, const Tuning& tuning, const SplineScore& score);

// Walks downhill from `spline`, in at most `budget` scores.
Spline retune(Spline spline, const Tuning& tuning, const SplineScore& score, int budget);

}  // namespace rbfnet::interpolate
