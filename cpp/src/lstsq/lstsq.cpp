#include "lstsq/lstsq.hpp"

#include <cmath>

#include "lstsq/dual.hpp"
#include "runtime/errors.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/host.hpp"

namespace rbfnet::lstsq {
namespace {

constexpr double kTolerance = 1e-14;
// Magnitudes within 2 to the ± this leave room for squares, for sums and for columns of very different
// lengths.
constexpr int kSafeExponent = 150;

// The binary exponent of the largest element, if it is unsafe; else 0.
int excess_exponent(const Table& table) {
  double largest = 0;
  table.visit([&](auto view) {
    for (Index i = 0; i < view.rows; ++i)
      for (Index j = 0; j < view.cols; ++j) largest = std::max<double>(largest, std::abs(view(i, j)));
  });
  return largest > 0 && std::abs(std::ilogb(largest)) > kSafeExponent ? std::ilogb(largest) : 0;
}

// True if the sums of squares show all input to be finite and of a safe magnitude, which saves a pass over
// it.
bool is_ordinary(const NormalEquations& equations) {
  double largest = 0;
  for (Index j = 0; j < equations.gram.rows(); ++j) largest = std::max(largest, equations.gram(j, j));
  const auto is_safe = [](double square) {
    return square > 0 && std::abs(std::ilogb(square)) < 2 * kSafeExponent;
  };
  return equations.is_finite() && is_safe(largest) && is_safe(std::ranges::max(equations.target_squares));
}

Matrix<double> scaled(const Table& table, int exponent) {
  Matrix<double> result = table.visit([](auto view) { return Matrix<double>(view); });
  for (double& value : result.values()) value = std::ldexp(value, exponent);
  return result;
}

// With Aᵀ = QR, the n × n matrix Rᵀ has the fits and leverages of A under every ridge.
RidgeScore choose_wide_ridge(const Table& a, const Table& b, Executor& executor) {
  Matrix<double> square(a.rows(), a.rows());
  dual_factor(a, 0, executor).panels.get(0, 0, square.view().transposed());
  const Design design = stored_design(square, b);
  return choose_ridge(design, normal_equations(design, executor), {}, executor);
}

std::optional<NormalEquations> equations_unless_wide(const Table& a, const Table& b,
                                                     std::optional<double> ridge, Executor& executor) {
  const Design design = stored_design(a, b);
  if (is_wide(design, ridge.value_or(1))) return std::nullopt;
  return normal_equations(design, executor);
}

RidgeFit solve(const Table& a, const Table& b, const std::optional<NormalEquations>& equations,
               std::optional<double> ridge, Executor& executor) {
  const Design design = stored_design(a, b);
  RidgeScore score{ridge.value_or(0)};
  if (!ridge)
    score = equations ? choose_ridge(design, *equations, {}, executor) : choose_wide_ridge(a, b, executor);
  if (!equations) return {solve_least_squares(design, score.ridge, executor), score};
  return {solve_least_squares(design, *equations, score.ridge, executor, kTolerance), score};
}

RidgeFit solve_rescaled(const Table& a, int a_exponent, const Table& b, int b_exponent,
                        std::optional<double> ridge, Executor& executor) {
  require_memory(8.0 * a.rows() * (a.cols() + b.cols()), "rescaling A and b", "scale them towards 1");
  // A ridge that dwarfs A sets the scale instead.
  if (ridge > 0) a_exponent = std::max(a_exponent, std::ilogb(*ridge) / 2 - kSafeExponent);
  if (ridge) ridge = std::ldexp(*ridge, -2 * a_exponent);
  const Matrix<double> safe_a = scaled(a, -a_exponent), safe_b = scaled(b, -b_exponent);
  RidgeFit fit =
      solve(safe_a, safe_b, equations_unless_wide(safe_a, safe_b, ridge, executor), ridge, executor);
  fit.solution.coefficients = scaled(fit.solution.coefficients, b_exponent - a_exponent);
  fit.score.ridge = std::ldexp(fit.score.ridge, 2 * a_exponent);
  fit.score.loo_error = std::ldexp(fit.score.loo_error, 2 * b_exponent);
  fit.score.training_error = std::ldexp(fit.score.training_error, 2 * b_exponent);
  return fit;
}

}  // namespace

RidgeFit lstsq(const Table& a, const Table& b, std::optional<double> ridge, Executor& executor) {
  const FloatMode mode;
  require(a.rows() == b.rows(), "b must have one row for each of the ", a.rows(), " rows of A, but has ",
          b.rows());
  if (a.rows() == 0 || a.cols() == 0) return {{{a.cols(), b.cols()}}, {ridge.value_or(0)}};
  const auto equations = equations_unless_wide(a, b, ridge, executor);
  if (!equations || !is_ordinary(*equations)) {
    require_finite(a, "A", executor);
    require_finite(b, "b", executor);
    const int a_exponent = excess_exponent(a), b_exponent = excess_exponent(b);
    if (a_exponent != 0 || b_exponent != 0)
      return solve_rescaled(a, a_exponent, b, b_exponent, ridge, executor);
  }
  return solve(a, b, equations, ridge, executor);
}

}  // namespace rbfnet::lstsq
