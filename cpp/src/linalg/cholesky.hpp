// The factorisation M = LLᵀ of a symmetric positive definite matrix, blocked and threaded.
#pragma once

#include <span>

#include "linalg/triangle.hpp"

namespace rbfnet::linalg {

class Cholesky {
 public:
  // Factorises matrix + diag(shifts), of which only the lower triangle counts. `shifts` may be empty.
  Cholesky(View<const double> matrix, std::span<const double> shifts, Executor& executor);
  Cholesky(View<const double> matrix, Executor& executor) : Cholesky(matrix, {}, executor) {}
  // Factorises in place the upper triangle that `matrix.panels` holds.
  Cholesky(Triangle matrix, Executor& executor) : upper_(std::move(matrix)) { factorize(executor); }

  // False if a pivot was not positive and finite. Then only `condition` may be called, and is infinite.
  bool succeeded() const { return succeeded_; }
  Index size() const { return upper_.size(); }
  const Triangle& upper() const { return upper_; }  // Lᵀ

  // x ⟵ M⁻¹x, for any number of columns.
  void solve(View<double> x, Executor& executor) const { upper_.solve_normal(x, executor); }
  // An estimate from below of the 2-norm condition number of M scaled to a unit diagonal. It costs two
  // solves.
  double condition() const;
  double log_determinant() const;
  // The diagonal of M⁻¹, for the work of one more factorisation.
  std::vector<double> inverse_diagonal(Executor& executor) const;
  // All of M⁻¹, for the work of two.
  Panels<double> inverse(Executor& executor) const;

 private:
  void factorize(Executor& executor);
  bool factor_diagonal_block(Range block);
  void eliminate_block(Range block, Executor& executor);

  Triangle upper_;
  bool succeeded_ = true;
};

}  // namespace rbfnet::linalg
