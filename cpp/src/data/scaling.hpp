// Each feature's middle and spread, which make a fit indifferent to units and offsets.
#pragma once

#include <vector>

#include "data/samples.hpp"

namespace rbfnet::data {

struct Scaling {
  // The spread is the standard deviation with outliers pulled in, so that one wild cell cannot squash a
  // feature. For two-valued features it is the gap, so that a rare level does not dominate distances.
  explicit Scaling(const Matrix<double>& X);

  // The width along a feature that units ignore. It is within float32's range.
  static constexpr double kIgnored = 1e14;

  std::vector<double> origin, spread;  // a constant feature's spread is kIgnored
  std::vector<bool> is_constant;

  double standardize(double x, Index feature) const { return (x - origin[feature]) / spread[feature]; }
  Matrix<double> standardize(Matrix<double> X) const;
};

// Each output's weighted mean and deviation. Classes' scores are left as they are, with 0 and 1.
struct TargetScaling {
  explicit TargetScaling(const Samples& samples);

  std::vector<double> origin, spread;
  std::vector<double>
      deviation;  // the same as `spread`, but 0 for a constant target, and measured for classes too

  std::vector<double> mean;  // the same as `origin`, but measured for classes too

  double total_variance() const;
  double unit(Index output) const { return deviation[output] > 0 ? deviation[output] : 1; }
  double standardize(double y, Index output) const { return (y - mean[output]) / unit(output); }
};

struct TargetBounds {
  explicit TargetBounds(Index n_outputs) : least(n_outputs, HUGE_VAL), most(n_outputs, -HUGE_VAL) {}
  explicit TargetBounds(const Samples& samples);

  std::vector<double> least, most;

  void include(std::span<const double> low, std::span<const double> high);
  std::vector<double> ranges() const;
};

}  // namespace rbfnet::data
