// The interpolation system of all the points, factorised.
//
// The system is indefinite, but with A = K + diag(smoothing) and Q an orthonormal basis of the polynomials,
//   M = (I − QQᵀ) A (I − QQᵀ) + γQQᵀ
// is positive definite and has the same weights, so Cholesky serves at half the cost of LU. M differs from A
// by a low rank, and is written straight into the factorisation's storage. LU remains for degrees below the
// kernel's least, for kernels so flat that rounding makes M indefinite, and for a point so far out that the
// projection would spread its rounding over all of M.
#pragma once

#include <optional>

#include "interpolate/polynomials.hpp"
#include "interpolate/problem.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/lu.hpp"
#include "model/model.hpp"

namespace rbfnet::interpolate {

struct Coefficients {
  Matrix<double> weights;     // a: n × k
  Matrix<double> polynomial;  // b: monomials × k
};

// x ↦ Σ weights · K(x, point)
model::Model kernel_sum(const Matrix<double>& points, const Spline& spline, Matrix<double> weights,
                        Executor& executor);

// Refuses a number of points whose system would not fit in memory, `n_copies` times over.
void require_dense_memory(Index n_points, int n_copies);

class DenseSystem {
 public:
  // Unless `insists`, an M that is numerically singular is a failure and not a case for LU.
  DenseSystem(const Scatter& scatter, const Spline& spline, const Polynomials::Factors& polynomials,
              bool insists, Executor& executor);

  bool succeeded() const { return cholesky_ || lu_; }
  Coefficients solve() const;
  // Each value less its prediction from all other points, by Rippa's rule: aᵢ / (inverse)ᵢᵢ.
  Matrix<double> loo_residuals(Matrix<double> weights) const;

 private:
  void factor_by_cholesky();
  void factor_by_lu();
  std::vector<double> inverse_diagonal() const;

  const Scatter& scatter_;
  Spline spline_;
  const Polynomials::Factors& polynomials_;
  Executor& executor_;
  Matrix<double> aq_;  // AQ
  double gamma_ = 1;
  std::optional<linalg::Cholesky> cholesky_;
  std::optional<linalg::Lu> lu_;
};

}  // namespace rbfnet::interpolate
