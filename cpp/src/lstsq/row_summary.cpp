#include "lstsq/row_summary.hpp"

#include <cmath>

#include "linalg/product.hpp"
#include "lstsq/qr.hpp"

namespace rbfnet::lstsq {

RowSummary summarize(const Design& design, bool with_root, Executor& executor) {
  RowSummary summary{normal_equations(design, executor)};
  if (with_root) summary.root = triangularize(design, 0, executor).to_matrix();
  return summary;
}

RowSummary empty_summary(Index n_columns, Index n_targets, Index n_unpenalized, bool with_root,
                         double ridge) {
  const Index p = n_columns, k = n_targets;
  NormalEquations equations{{p, p}, {p, k}, std::vector<double>(k), 0, 0, n_unpenalized};
  Matrix<double> root(with_root ? p : 0, with_root ? p + k : 0);
  for (Index j = 0; j < root.rows() - n_unpenalized; ++j) root(j, j) = std::sqrt(ridge);
  return {std::move(equations), std::move(root)};
}

void RowSummary::merge(const RowSummary& other, Executor& executor) {
  equations += other.equations;
  if (root.empty() || other.root.empty()) {
    root = {};
    return;
  }
  Matrix<double> both(2 * root.rows(), root.cols());
  std::ranges::copy(other.root.values(), std::ranges::copy(root.values(), both.data()).out);
  root = triangularize(stored_design(both, root.rows()), 0, executor).to_matrix();
}

bool RowSummary::needs_root(double ridge, double growth, Executor& executor) const {
  constexpr double kSafeCondition = 1e11;  // leaves the coefficients five digits, and predictions ten
  return !(factor_with_ridge(equations, ridge / growth, 0, executor).condition() <= kSafeCondition);
}

LeastSquares RowSummary::solve(double ridge, Executor& executor) const {
  return root.empty() ? solve_least_squares(equations, ridge, executor)
                      : solve_triangularized(root, equations.n_rows, executor);
}

std::vector<double> RowSummary::expected_errors(double ridge, Executor& executor) const {
  const linalg::Cholesky factor = factor_with_ridge(equations, ridge, 0, executor);
  if (!(factor.condition() <= kMaxGramCondition)) return {};
  const Index p = equations.gram.rows();
  const std::vector<double> inverse = factor.inverse_diagonal(executor);
  const double freedom = p - ridge * std::reduce(inverse.begin(), inverse.end() - equations.n_unpenalized);
  const double spare = 1 - freedom / equations.n_rows;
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
      // The score is flat while the ridge silences every unit, and unknown while it is too small.
      const bool is_blind = step < 1 ? candidate > 1e-2 * trace : next == HUGE_VAL;
      if (!is_blind && !(next < last - kClearGain / 10)) break;
      last = next;
    }
  }
  return ridge;
}

}  // namespace rbfnet::lstsq
