// Sums taken term by term.
#pragma once

#include "kernels/scatter_kernels.hpp"
#include "multipole/radial.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::multipole {

// One thread's workspace. It packs ranges of sources, however short, into whole panels.
class DirectSum {
 public:
  // Both have a column for each source.
  DirectSum(const Radial& radial, View<const double> sources, View<const double> weights);

  // results += the sum over these sources. See NearSum for the layout.
  void add(std::span<const Range> ranges, View<const double> targets, View<double> results);

 private:
  void flush(Index count, View<const double> targets, View<double> results);

  Radial radial_;
  View<const double> sources_, weights_;
  Matrix<double> packed_;  // the coordinates, and below them the weights
  CancellationPoll poll_;
};

}  // namespace rbfnet::multipole
