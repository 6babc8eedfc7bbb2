#include "lstsq/row_summary.hpp"

#include <cmath>

#include "linalg/product.hpp"
#include "lstsq/qr.hpp"

namespace rbfnet::lstsq {

RowSummary summarize(const Design& design, bool with_r_factor, Executor& executor) {
  RowSummary summary{normal_equations(design, executor)};
  if (with_r_factor) summary.r_factor = triangularize(design, 0, executor).to_matrix();
  return summary;
}

RowSummary empty_summary(Index n_columns, Index n_targets, Index n_unpenalized, bool with_r_factor,
                         double ridge) {
  const Index p = n_columns, k = n_targets;
  NormalEquations equations{{p, p}, {p, k}, std::vector<double>(k), 0, 0, n_unpenalized};
  Matrix<double> r_factor(with_r_factor ? p : 0, with_r_factor ? p + k : 0);
  for (Index j = 0; j < r_factor.rows() - n_unpenalized; ++j) r_factor(j, j) = std::sqrt(ridge);
  return {std::move(equations), std::move(r_factor)};
}

void RowSummary::merge(const RowSummary& other, Executor& executor) {
  equations += other.equations;
  if (r_factor.empty() || other.r_factor.empty()) {
    r_factor = {};
    return;
  }
  Matrix<double> both(2 * r_factor.rows(), r_factor.cols());
  std::ranges::copy(other.r_factor.values(), std::ranges::copy(r_factor.values(), both.data()).out);
  r_factor = triangularize(stored_design(both, r_factor.rows()), 0, executor).to_matrix();
}

bool RowSummary::needs_r_factor(double ridge, double growth, Executor& executor) const {
  constexpr double kSafeCondition = 1e11;  // leaves the coefficients five digits, and predictions ten
  return !(factor_with_ridge(equations, ridge / growth, 0, executor).condition() <= kSafeCondition);
}

LeastSquares RowSummary::solve(double ridge, Executor& executor) const {
  return r_factor.empty() ? solve_least_squares(equations, ridge, executor)
                          : solve_triangularized(r_factor, equations.n_rows, executor);
}

std::vector<double> RowSummary::expected_errors(double ridge, Executor& executor) const {
  const linalg::Cholesky factor = factor_with_ridge(equations, ridge, 0, executor);
  if (!(factor.condition() <= kMaxGramCondition)) return {};
  const Index p = equations.gram.rows();
  const std::vector<double> inverse = factor.inverse_diagonal(executor);
  const double degrees_of_freedom =
      p - ridge * std::reduce(inverse.begin(), inverse.end() - equations.n_unpenalized);
  const double spare = 1 - degrees_of_freedom / equations.n_rows;
  if (!(spare > 1e-6)) return {};

  Matrix<double> x = equations.moments;
  factor.solve(x.view(), executor);
  const Matrix<double> fitted = linalg::multiply(equations.gram, x, executor);
  std::vector<double> errors = equations.target_squares;
  for (Index o = 0; o < x.cols(); ++o) {
    const double rounding = 1e-14 * errors[o];
    for (Index j = 0; j < p; ++j) errors[o] += x(j, o) * (fitted(j, o) - 2 * equations.moments(j, o));
    errors[o] = std::max(errors[o], rounding) / (equations.total_weight * spare * spare);
  }
  return errors;
}

double RowSummary::revise_ridge(double ridge, Executor& executor) const {
  constexpr double kClearGain = 0.03;
  constexpr int kMostSteps = 24;
  // The mean logarithm, in which the targets' units do not matter.
  const auto score = [&](double candidate) {
    const std::vector<double> errors = expected_errors(candidate, executor);
    double sum = 0;
    for (const double error : errors) sum += error > 0 ? std::log(error) : 0;
    return errors.empty() ? HUGE_VAL : sum / errors.size();
  };
  double trace = 0;
  for (Index j = 0; j < equations.gram.rows() - equations.n_unpenalized; ++j) trace += equations.gram(j, j);
  const double first = ridge, first_score = score(first);
  double least = first_score;
  for (const double step : {0.1, 10.0}) {
    double candidate = first, last = first_score;
    for (int i = 0; i < kMostSteps; ++i) {
      const double next = score(candidate *= step);
      if (next < least - kClearGain) least = next, ridge = candidate;
      // The score is flat while the ridge holds all weights near 0, and unknown while it is too small.
      const bool is_uninformative = step < 1 ? candidate > 1e-2 * trace : next == HUGE_VAL;
      if (!is_uninformative && !(next < last - kClearGain / 10)) break;
      last = next;
    }
  }
  return ridge;
}

}  // namespace rbfnet::lstsq
