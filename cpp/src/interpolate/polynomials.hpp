// The polynomial part of a global interpolant.
#pragma once

#include "interpolate/monomials.hpp"
#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

// The monomials at the sites, as P = QᵀR. One that the earlier ones reproduce there, up to the rounding of
// the coordinates, has zeros in Q and R.
struct PolynomialBasis {
  Matrix<double> q;  // monomials × n, with orthonormal rows
  Matrix<double> r;  // upper triangular
  Index rank;

  // x ← R⁻¹x, with zeros for the monomials that were left out.
  void solve(View<double> x) const;
};

// Monomials of coordinates that run from −1 to 1 across the points' bounding box.
class Polynomials {
 public:
  Polynomials(const Matrix<double>& points, int degree);

  Index size() const { return monomials_.size(); }
  const std::vector<double>& middle() const { return middle_; }
  const std::vector<double>& half() const { return half_; }  // of the box's sides

  PolynomialBasis factorize(const Sites& sites) const;
  // The same, but dependent monomials throw SingularSystem unless the sites drop them.
  PolynomialBasis factorize_or_reject(const Sites& sites) const;

  // Adds Σ coefficients · monomials to `values`, and its derivatives to `gradients` unless that has no data.
  void add(View<const double> x, const Matrix<double>& coefficients, View<double> values,
           View<double> gradients, Executor& executor) const;

 private:
  void scale(View<const double> x, Index row, double* scaled) const;

  Monomials monomials_;
  int degree_;
  std::vector<double> low_, high_, middle_, half_;
};

}  // namespace rbfnet::interpolate
