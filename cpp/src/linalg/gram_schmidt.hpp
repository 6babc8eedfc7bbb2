#pragma once

#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// Makes the rows orthonormal, and returns the upper triangular R for which they were Rᵀ · rows. A later row
// of which no more than `noise` is left beside the earlier ones becomes 0, and so does its diagonal entry.
Matrix<double> orthonormalize(Matrix<double>& rows, double noise);

}  // namespace rbfnet::linalg
