// The interpolation system of all the points, factorised.
//
// The system is indefinite, but with A = K + diag(smoothing) and Q an orthonormal basis of the polynomials,
//   M = (I − QQᵀ) A (I − QQᵀ) + γQQᵀ
// is positive definite and has the same weights, so Cholesky serves at half the cost of LU. M differs from A
// by a low rank, and is written straight into the factorisation's storage.
#pragma once

#include <optional>

#include "interpolate/polynomials.hpp"
#include "interpolate/problem.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/lu.hpp"

namespace rbfnet::interpolate {

// Refuses a number of points whose system would not fit in memory, `n_copies` times over.
void require_dense_memory(Index n_points, int n_copies, std::string_view way_out);

class DenseSystem {
 public:
  enum class Method {
    cholesky,
    shifted_cholesky,  // with the least shift of the diagonal that rounding lets through
    lu,                // of the indefinite system, with pivoting
  };

  DenseSystem(SharedSites sites, const Spline& spline, PolynomialBasis basis, Method method,
              Executor& executor);

  bool succeeded() const { return cholesky_ || lu_; }
  // Unknown for LU, and then 0.
  double condition() const { return cholesky_ ? cholesky_->condition() : 0; }
  double shift() const { return shift_; }

  Coefficients solve(View<const double> values, Executor& executor) const;
  // Each value less its prediction from all other points, by Rippa's rule: aᵢ / (inverse)ᵢᵢ.
  Matrix<double> loo_residuals(Matrix<double> weights, Executor& executor) const;

 private:
  void factor_by_cholesky(double relative_shift, Executor& executor);
  void factor_by_lu(Executor& executor);
  void solve_by_cholesky(View<const double> values, Coefficients& out, Executor& executor) const;
  std::vector<double> inverse_diagonal(Executor& executor) const;
  double smoothing(Index i) const { return spline_.smoothing * sites_->shares[i]; }

  SharedSites sites_;
  Spline spline_;
  PolynomialBasis basis_;
  Matrix<double> aq_;  // AQ
  double gamma_ = 1, shift_ = 0;
  std::optional<linalg::Cholesky> cholesky_;
  std::optional<linalg::Lu> lu_;
};

}  // namespace rbfnet::interpolate
