// Factorisations of the small symmetric matrices that describe a metric.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet {

struct Spectrum {
  std::vector<double> values;  // largest first
  Matrix<double> vectors;      // one a row
};

Spectrum eigendecompose(View<const double> symmetric);

// Σ weight(λ) · v vᵀ over the `count` largest eigenvalues.
template <class Weight>
Matrix<double> recompose(const Spectrum& spectrum, Index count, Weight weight) {
  const Index d = spectrum.vectors.cols();
  Matrix<double> result(d, d);
  for (Index k = 0; k < count; ++k) {
    const auto v = spectrum.vectors.row(k);
    const double w = weight(spectrum.values[k]);
    for (Index i = 0; i < d; ++i)
      for (Index j = 0; j < d; ++j) result(i, j) += w * (v[i] * v[j]);
  }
  return result;
}

// F with FᵀF = matrix, and as many rows as the matrix has rank. Rejects, under `name`, a matrix that is
// asymmetric or indefinite beyond what inverting it or storing it in float32 could explain.
Matrix<double> semidefinite_factor(View<const double> matrix, std::string_view name);

// FᵀF, exactly symmetric.
Matrix<double> square_of_factor(View<const double> factor);

// The symmetric F' with the same square as the factor F.
Matrix<double> symmetric_factor(View<const double> factor);

}  // namespace rbfnet
