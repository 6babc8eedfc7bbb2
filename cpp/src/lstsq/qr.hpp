// Householder QR of a design, in O(p²) memory.
#pragma once

#include "lstsq/design.hpp"

namespace rbfnet::lstsq {

// The p rows [R | QᵀB], R upper triangular with zeros below, whose least-squares problem without a ridge
// has the solutions of the design's with one.
linalg::Panels<double> triangularize(const Design& design, double ridge, Executor& executor);

}  // namespace rbfnet::lstsq
