// Each feature's middle and spread, which make a fit indifferent to units and offsets.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet {

struct Scaling {
  // The spread is the standard deviation with outliers pulled in, so that one wild cell cannot squash a
  // feature. For two-valued features it is the gap, so that a rare level does not dominate distances.
  explicit Scaling(const Matrix<double>& X);

  // The spread of a constant feature: so wide that it is ignored, yet within float32's range.
  static constexpr double kIgnored = 1e14;

  std::vector<double> origin, spread;

  bool is_constant(Index feature) const { return spread[feature] == kIgnored; }
  double standardize(double x, Index feature) const { return (x - origin[feature]) / spread[feature]; }
  Matrix<double> standardize(Matrix<double> X) const;
};

}  // namespace rbfnet
