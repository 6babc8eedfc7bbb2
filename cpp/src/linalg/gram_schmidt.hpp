#pragma once

#include <cmath>

#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// Makes the rows orthonormal, and returns the upper triangular R for which they were Rᵀ · rows. A later row
// of which no more than `noise` is left beside the earlier ones becomes 0, and so does its diagonal entry.
Matrix<double> orthonormalize(Matrix<double>& rows, double noise);

// Subspace iteration: the rows of `axes` turn towards the leading eigenvectors of a positive semi-definite
// matrix, by which `multiply(rows)` multiplies them. Axes beyond that matrix's rank become 0.
template <class Multiply>
Matrix<double> iterate_subspace(Matrix<double> axes, Index n_iterations, Multiply multiply) {
  for (Index iteration = 0; iteration < n_iterations; ++iteration) {
    axes = multiply(axes);
    orthonormalize(axes, 1e-10 * std::sqrt(dot(axes.row(0), axes.row(0))));
  }
  return axes;
}

}  // namespace rbfnet::linalg
