// Points that lie far from all the others, as a mistyped coordinate or a code for "no data" does.
#pragma once

#include "interpolate/problem.hpp"

namespace rbfnet::interpolate {

// Each point's distance from the median, along the coordinate where that is furthest.
std::vector<double> radii_of(const Matrix<double>& points);

// Whether the kernel is so much larger at the farthest point than among the rest that a sum over all points
// drowns their values.
bool is_lopsided(const std::vector<double>& radii, Basis basis);

// All points but the few, if any, that lie many times further out than the rest.
std::vector<Index> inliers(const std::vector<double>& radii);

// The points at which a solution can be checked: all, but for the outliers of a lopsided set. The kernel is
// so large there that no sum could meet them.
std::vector<Index> checkable_rows(const Matrix<double>& points, Basis basis);

}  // namespace rbfnet::interpolate
