// Ridge-penalised least squares by the cheapest method that is accurate.
#pragma once

#include <string_view>

#include "linalg/cholesky.hpp"
#include "lstsq/gram.hpp"

namespace rbfnet::lstsq {

enum class LeastSquaresMethod { cholesky, refined_cholesky, damped_cholesky, qr, minimum_norm };
inline constexpr std::string_view kLeastSquaresMethodNames[] = {"cholesky", "refined_cholesky",
                                                                "damped_cholesky", "qr", "minimum_norm"};

struct LeastSquares {
  Matrix<double> coefficients;  // p × k
  double condition = 1;         // estimated, of A with the ridge and with unit columns; infinite if singular
  LeastSquaresMethod method = LeastSquaresMethod::cholesky;
  Matrix<double> root{};  // what `triangularize` gave, if it came to that
};

// Up to this condition of the Gram matrix, (5·10⁶)², each refinement gains two digits.
inline constexpr double kMaxGramCondition = 2.5e13;

// The relative error in the coefficients above which further passes over the rows are spent on refining them.
// Fitted values are far more accurate than that.
inline constexpr double kCoefficientTolerance = 1e-5;

LeastSquares solve_least_squares(const Design& design, double ridge, Executor& executor);
// The same, for a design whose normal equations are at hand.
LeastSquares solve_least_squares(const Design& design, const NormalEquations& equations, double ridge,
                                 Executor& executor, double tolerance = kCoefficientTolerance);
// Without the rows. Equations too ill-conditioned to solve get the least damping that makes them solvable.
LeastSquares solve_least_squares(const NormalEquations& equations, double ridge, Executor& executor);

// From the `triangularize` of `n_rows` rows.
LeastSquares solve_triangularized(Matrix<double> root, Index n_rows, Executor& executor);

// The Gram matrix's factorisation with `ridge` on the penalised columns, and `damping` times the diagonal on
// the others. A column of zeros gets a coefficient of zero.
linalg::Cholesky factor_with_ridge(const NormalEquations& equations, double ridge, double damping,
                                   Executor& executor);

// Whether the design is solved in O(np) memory, without its normal equations.
bool is_wide(const Design& design, double ridge);

}  // namespace rbfnet::lstsq
