// Householder QR of a design, in O(p²) memory.
#pragma once

#include "linalg/design.hpp"

namespace rbfnet {

// The p rows [R | QᵀB], R upper triangular with zeros below, whose least-squares problem without a ridge
// has the solutions of the design's with one.
Panels<double> triangularize(const Design& design, double ridge, Executor& executor);

}  // namespace rbfnet
