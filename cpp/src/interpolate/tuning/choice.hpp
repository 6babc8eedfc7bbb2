// The settings that were left to "auto".
#pragma once

#include "interpolate/interpolator.hpp"

namespace rbfnet::interpolate {

// Smoothing is automatic if the layout is guarded.
struct Wishes {
  bool kernel = false, epsilon = false, scales = false;
  bool has_degree = false;  // otherwise it follows the kernel
};

struct Choice {
  Spline spline;
  std::vector<double> smoothings;  // of each output
  std::vector<double> scales;      // of each given axis, or empty if the metric stays
};

// The scales come first and the kernel next, both by their errors across gaps like those between the points.
// Then ε and the smoothing follow by leave-one-out.
Choice choose(const Table& points, const Table& values, const Layout& layout,
              const InterpolationOptions& options, const Wishes& wishes, Executor& executor);

}  // namespace rbfnet::interpolate
