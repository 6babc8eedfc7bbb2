#include "interpolate/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rbfnet::interpolate {

// Half a unit bounds one rounding. Coordinates in float64 were usually computed, in several.
Rounding Rounding::of(View<const double> column) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  const auto all = [&](auto holds) {
    for (Index i = 0; i < column.rows; ++i)
      if (!holds(column(i, 0))) return false;
    return true;
  };
  const auto is_whole = [](double x) {
    return std::abs(x - std::nearbyint(x)) <= 2 * kEpsilon * std::abs(x);
  };
  Rounding rounding{.relative = 4 * kEpsilon};
  for (double steps = 1; steps <= 1e9 && rounding.decimal == 0; steps *= 10)
    if (all([&](double x) { return std::abs(x * steps) < 1e13 && is_whole(x * steps); }))
      rounding.decimal = 0.6 / steps;
  if (all([](double x) { return std::abs(x) < 1e38 && float(x) == x; }))
    rounding.relative = 0.6 * std::numeric_limits<float>::epsilon();
  return rounding;
}

// Coordinates on a coarse grid are exact more often than rounded, hence the caps. High powers keep small
// shares even on good points.
double Rounding::least_share(double low, double high, int degree) const {
  constexpr double kMostBinary = 0.05, kMostDecimal = 1e-3;
  if (is_flat(low, high)) return 0;
  const double half = (high - low) / 2, cap = std::pow(4.0, -std::max(degree - 2, 0));
  return std::max(std::min(binary(low, high) / half, cap * kMostBinary),
                  degree <= 2 ? std::min(decimal / half, kMostDecimal) : 0);
}

}  // namespace rbfnet::interpolate
