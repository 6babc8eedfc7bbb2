// Points that are one place, recorded or computed twice.
#pragma once

#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

// For each of some distinct sites, the first that it coincides with, which is usually itself.
//
// A group coincides if it is tiny beside the extent along every axis, and far smaller than its distance to
// any other point. A few points need be only closer than chance would put them. Many must agree to rounding,
// since otherwise they are a true cluster.
std::vector<Index> find_coincident(const Sites& sites, Executor& executor);

}  // namespace rbfnet::interpolate
