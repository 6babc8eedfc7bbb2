// The polynomial part of a dense interpolant.
#pragma once

#include "interpolate/monomials.hpp"
#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::interpolate {

// Monomials of coordinates that run from −1 to 1 across the points' bounding box.
class Polynomials {
 public:
  Polynomials(const Matrix<double>& points, int degree);

  Index size() const { return monomials_.size(); }

  // Their values at the points, as P = QᵀR. A monomial that the earlier ones reproduce there, to `resolution`
  // in the coordinates, has zeros in Q and R.
  struct Factors {
    Matrix<double> q;  // size × n, with orthonormal rows
    Matrix<double> r;  // size × size, upper triangular
    Index rank;
  };
  Factors factorize(const Matrix<double>& points, double resolution) const;

  // Adds Σ coefficients · monomials to `values`, and its derivatives to `gradients` unless that has no data.
  void add(View<const double> x, const Matrix<double>& coefficients, View<double> values,
           View<double> gradients, Executor& executor) const;

 private:
  void evaluate(View<const double> x, Index row, double* scaled, double* monomials) const;

  Monomials monomials_;
  std::vector<double> middle_, half_;
};

}  // namespace rbfnet::interpolate
