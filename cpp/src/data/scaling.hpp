// Each feature's middle and spread, which make a fit indifferent to units and offsets.
#pragma once

#include <vector>

#include "data/samples.hpp"
#include "model/units.hpp"

namespace rbfnet::data {

struct Scaling {
  // The spread is the standard deviation with outliers pulled in, so that one wild cell cannot squash a
  // feature. For two-valued features it is the gap, so that a rare level does not dominate distances.
  explicit Scaling(const Matrix<double>& X);

  // The spread of a constant feature: so wide that it is ignored, yet within float32's range.
  static constexpr double kIgnored = 1e14;

  // For units whose widths are not the fit's to choose: a constant feature then counts like any other.
  void respect(const model::Units& units) {
    for (Index k = 0; k < std::ssize(spread) && units.projection.empty(); ++k)
      if (is_constant(k) && units.width(0, k) < 1e-3 * kIgnored) spread[k] = units.width(0, k);
  }

  std::vector<double> origin, spread;

  bool is_constant(Index feature) const { return spread[feature] == kIgnored; }
  double standardize(double x, Index feature) const { return (x - origin[feature]) / spread[feature]; }
  Matrix<double> standardize(Matrix<double> X) const;
};

// Each output's weighted mean and deviation. Classes' scores are left as they are, with 0 and 1.
struct TargetScaling {
  explicit TargetScaling(const Samples& samples);

  std::vector<double> origin, spread;
  std::vector<double>
      deviation;  // the same as `spread`, but 0 for a constant target, and measured for classes too

  double total_variance() const;
};

struct TargetBounds {
  explicit TargetBounds(Index n_outputs) : least(n_outputs, HUGE_VAL), most(n_outputs, -HUGE_VAL) {}
  explicit TargetBounds(const Samples& samples);

  std::vector<double> least, most;

  void include(std::span<const double> low, std::span<const double> high);
  std::vector<double> ranges() const;
};

}  // namespace rbfnet::data
