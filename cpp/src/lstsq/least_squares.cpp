#include "lstsq/least_squares.hpp"

#include <cmath>
#include <limits>

#include "lstsq/dual.hpp"
#include "lstsq/minimum_norm.hpp"
#include "lstsq/qr.hpp"
#include "lstsq/row_sum.hpp"
#include "runtime/errors.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/host.hpp"

namespace rbfnet::lstsq {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr int kMaxRefinements = 8;

// One thread's share of Aᵀ(B − Ax).
class ResidualMoments {
 public:
  ResidualMoments(const linalg::Panels<double>& x, Matrix<double>& total)
      : x_(x), total_(total), residuals_(linalg::kBlockSide, x.lanes()), sums_(x.cols(), x.rows()) {
    residuals_.clear();
  }

  void add(const linalg::Panels<double>& block, Index n_rows, Update update) {
    const auto product = kernels<double>().product;
    const Index p = x_.rows(), lanes = x_.lanes();
    for (Index target = 0; target < x_.cols(); target += lanes) {
      const View<double> residuals = residuals_.strip_view(0, {0, n_rows}, x_.cols() - target);
      block.get(0, p + target, residuals);
      for (Index col = 0; col < p; col += lanes)
        product(block.strip_view(col, {0, n_rows}, p), x_.strip(target, col), lanes, residuals.data, lanes,
                Update::subtract);
      for (Index col = 0; col < p; col += lanes)
        product(residuals.transposed(), block.strip(col), lanes, sums_.strip(col, target), lanes, update);
    }
  }

  void flush() {
    for (Index j = 0; j < total_.rows(); ++j) {
      const View<double> sums = sums_.column(j);
      for (Index target = 0; target < total_.cols(); ++target) total_(j, target) += sums(target, 0);
    }
  }

 private:
  const linalg::Panels<double>& x_;
  Matrix<double>& total_;
  linalg::Panels<double> residuals_, sums_;
};

// Aᵀ(B − Ax) − ridge·x, from the rows: through the Gram matrix it would hold nothing but that matrix's
// errors.
Matrix<double> descent(const Design& design, double ridge, const Matrix<double>& x, Executor& executor) {
  linalg::Panels<double> panels(x.rows(), x.cols());
  panels.put(0, 0, x.view());
  Matrix<double> total(x.rows(), x.cols());
  sum_over_rows<ResidualMoments>(design, 4.0 * x.rows() * round_up(x.cols(), panels.lanes()), executor,
                                 panels, total);
  for (Index i = 0; i < design.n_penalized() * x.cols(); ++i) total.data()[i] -= ridge * x.data()[i];
  return total;
}

// The size of `step` relative to `x`, with columns scaled to unit length, for the target where it is largest.
double relative_size(const Matrix<double>& step, const Matrix<double>& x, const Matrix<double>& gram) {
  double largest = 0;
  for (Index target = 0; target < x.cols(); ++target) {
    double change = 0, size = 0;
    for (Index j = 0; j < x.rows(); ++j) {
      change += gram(j, j) * step(j, target) * step(j, target);
      size += gram(j, j) * x(j, target) * x(j, target);
    }
    if (size > 0) largest = std::max(largest, change / size);
  }
  return std::sqrt(largest);
}

Matrix<double> solve_with(const linalg::Cholesky& factor, Matrix<double> moments, Executor& executor) {
  factor.solve(moments.view(), executor);
  return moments;
}

// What rounding leaves of a dependent column, relative to its length.
double rank_tolerance(Index n_rows, Index n_columns) {
  const double size = double(std::max(n_rows, n_columns));
  return kEpsilon * (16 + std::min(size, 500.0) + 4 * std::sqrt(size));
}

LeastSquares solve_by_qr(const Design& design, double ridge, Executor& executor) {
  return solve_triangularized(triangularize(design, ridge, executor).to_matrix(), design.n_rows, executor);
}

LeastSquares solve_wide(const Design& design, double ridge, Executor& executor) {
  const Index n = design.n_rows, p = design.n_columns, n_slack = ridge > 0 ? n : 0;
  require_memory(24.0 * n * (design.width() + n), "a least-squares fit", "use fewer centres or columns");
  const Matrix<double> rows = design.store(executor);
  const View<const double> a = rows.view().col_range(0, p), b = rows.view().col_range(p, design.n_targets);
  const linalg::Triangle factor = dual_factor(a, ridge, executor);
  const double condition = factor.scaled_condition();
  if (condition * condition <= kMaxGramCondition)
    return {solve_dual(a, ridge, factor, Matrix<double>(b), executor).x, condition,
            LeastSquaresMethod::minimum_norm};

  // The ridge solution is the head of the shortest solution of [A | √ridge·I] x = B.
  linalg::Panels<double> system(n, design.width() + n_slack);
  system.clear();
  system.put(0, 0, a);
  for (Index i = 0; i < n_slack; ++i) system(i, p + i) = std::sqrt(ridge);
  system.put(0, p + n_slack, b);
  const Matrix<double> x = solve_minimum_norm(std::move(system), p + n_slack, rank_tolerance(n, p), executor);
  return {Matrix<double>(x.view().row_range(0, p)), condition, LeastSquaresMethod::minimum_norm};
}

std::vector<double> ridge_shifts(const NormalEquations& equations, double ridge) {
  std::vector<double> shifts(equations.gram.rows());
  std::fill(shifts.begin(), shifts.end() - equations.n_unpenalized, ridge);
  for (Index j = 0; j < std::ssize(shifts); ++j)
    if (equations.gram(j, j) + shifts[j] == 0) shifts[j] = 1;
  return shifts;
}

void require_finite(const NormalEquations& equations) {
  require(equations.is_finite(),
          "the least-squares problem must be finite, but its sums of squares overflow");
}

}  // namespace

linalg::Cholesky factor_with_ridge(const NormalEquations& equations, double ridge, double damping,
                                   Executor& executor) {
  require_finite(equations);
  std::vector<double> shifts = ridge_shifts(equations, ridge);
  for (Index j = std::ssize(shifts) - equations.n_unpenalized; j < std::ssize(shifts); ++j)
    shifts[j] += damping * equations.gram(j, j);
  return {equations.gram, shifts, executor};
}

LeastSquares solve_triangularized(Matrix<double> root, Index n_rows, Executor& executor) {
  const Index p = root.rows();
  linalg::Panels<double> panels(p, root.cols());
  panels.put(0, 0, root.view());
  linalg::Triangle r(std::move(panels), p);
  const double condition = r.scaled_condition(), tolerance = rank_tolerance(n_rows, p);
  if (condition * tolerance < 0.1)
    return {back_substitute(r, {p, root.cols()}, executor), condition, LeastSquaresMethod::qr,
            std::move(root)};
  return {solve_minimum_norm(std::move(r.panels), p, tolerance, executor), condition,
          LeastSquaresMethod::minimum_norm, std::move(root)};
}

bool is_wide(const Design& design, double ridge) {
  if (ridge == 0) return design.n_columns > design.n_rows;
  return design.n_unpenalized == 0 && design.n_columns > 4 * design.n_rows;
}

LeastSquares solve_least_squares(const Design& design, double ridge, Executor& executor) {
  const FloatMode mode;
  if (is_wide(design, ridge)) return solve_wide(design, ridge, executor);
  return solve_least_squares(design, normal_equations(design, executor), ridge, executor);
}

LeastSquares solve_least_squares(const Design& design, const NormalEquations& equations, double ridge,
                                 Executor& executor, double tolerance) {
  const FloatMode mode;
  const linalg::Cholesky factor = factor_with_ridge(equations, ridge, 0, executor);
  const double condition = factor.condition();
  if (condition > kMaxGramCondition) return solve_by_qr(design, ridge, executor);

  LeastSquares result{solve_with(factor, equations.moments, executor), std::sqrt(condition)};
  Matrix<double>& x = result.coefficients;
  // Each pass multiplies the error by about what the first solve left, until the residual's rounding shows.
  const double contraction = 4 * kEpsilon * condition;
  double last_change = 1;
  for (int pass = 0; last_change * contraction > tolerance; ++pass) {
    const Matrix<double> step = solve_with(factor, descent(design, ridge, x, executor), executor);
    const double change = relative_size(step, x, equations.gram);
    if (pass == kMaxRefinements || !(change < last_change / 2)) return solve_by_qr(design, ridge, executor);
    linalg::add_to(x.values(), step.values());
    result.method = LeastSquaresMethod::refined_cholesky;
    last_change = change;
    if (change < kEpsilon * result.condition) break;
  }
  return result;
}

LeastSquares solve_least_squares(const NormalEquations& equations, double ridge, Executor& executor) {
  const FloatMode mode;
  require_finite(equations);
  for (double damping = 0;; damping = std::max(8 * damping, 64 * kEpsilon)) {
    std::vector<double> shifts = ridge_shifts(equations, ridge);
    for (Index j = 0; j < std::ssize(shifts); ++j) shifts[j] += damping * equations.gram(j, j);
    const linalg::Cholesky factor(equations.gram, shifts, executor);
    const double condition = factor.condition();
    if (condition <= 8 * kMaxGramCondition)
      return {solve_with(factor, equations.moments, executor), std::sqrt(condition),
              damping > 0 ? LeastSquaresMethod::damped_cholesky : LeastSquaresMethod::cholesky};
    require(damping < 1, "the normal equations must be positive semi-definite, but are not");
  }
}

}  // namespace rbfnet::lstsq
