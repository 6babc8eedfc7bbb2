// Eigenvalues and eigenvectors of a symmetric matrix.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

struct Spectrum {
  std::vector<double> values;  // largest first
  Matrix<double> vectors;      // one a row
};

Spectrum eigendecompose(View<const double> symmetric);

}  // namespace rbfnet::linalg
