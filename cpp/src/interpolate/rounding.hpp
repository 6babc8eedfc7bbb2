// How far coordinates may be from what was meant, which decides whether points lie on one line or plane.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet::interpolate {

// Of one axis.
struct Rounding {
  double relative = 0;  // of a coordinate's magnitude: float32's or float64's, whichever holds them all
  double absolute = 0;  // the same, from the origin that was subtracted
  double decimal = 0;   // from the last decimal place that any coordinate uses

  static Rounding of(View<const double> column);

  // Whether coordinates between these bounds are all one.
  bool is_flat(double low, double high) const { return high - low <= 2 * binary(low, high); }
  // A monomial of such coordinates is rounding, if less than this share of it is left beside lower ones.
  double least_share(double low, double high, int degree) const;

 private:
  double binary(double low, double high) const { return absolute + relative * std::max(high, -low); }
};

}  // namespace rbfnet::interpolate
