// The kernel and the scales of the axes. Leave-one-out says little about either, since it never crosses a
// gap.
#pragma once

#include "interpolate/tuning/choice.hpp"
#include "interpolate/tuning/sample.hpp"

namespace rbfnet::interpolate {

// What a search may vary, and what it is for.
struct Freedom {
  Wishes wishes;
  bool smoothing;
  bool is_for_iterations;
};

// A factor for each given axis, with a geometric mean of 1, or none to keep the axes as they are. Unless
// scales were wished for, it only tries to even out axes in very different units.
std::vector<double> choose_scales(const Sample& sample, const Embedding& embedding, const Spline& spline,
                                  const Freedom& freedom, Executor& executor);
Chart scaled_chart(const Sample& sample, const Embedding& embedding, std::span<const double> scales);

// `spline` with the best kernel, and with its degree unless that is given.
Spline choose_kernel(const Sample& sample, const Spline& spline, const Freedom& freedom, Executor& executor);

}  // namespace rbfnet::interpolate
