// Points that lie far from all the others, as a mistyped coordinate or a code for "no data" does.
#pragma once

#include "interpolate/problem.hpp"

namespace rbfnet::interpolate {

// Whether the kernel is so much larger at the farthest point than among the rest that a sum over all points
// drowns their values.
bool is_lopsided(const Matrix<double>& points, Basis basis);

// Without the few points, if any, that lie many times further out than the rest.
Scatter without_outliers(const Scatter& scatter);

}  // namespace rbfnet::interpolate
