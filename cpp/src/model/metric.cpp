#include "model/metric.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "linalg/symmetric.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/table.hpp"

namespace rbfnet::model {
namespace {

void validate(const Units& units) {
  const Index m = units.count(), d = units.n_features();
  const auto &sigma = units.sigma, &inv_cov = units.inv_cov;
  require(m > 0 && d > 0, "centers must have at least one row and one feature, but has shape (", m, ", ", d,
          ")");
  require_finite(units.projection, "projection");
  require(units.projection.empty() ||
              (units.projection.cols() == d && units.projection.rows() <= d + 1 && inv_cov.empty() &&
               units.norm == Norm::euclidean && sigma.rows() == m && sigma.cols() == units.projection.rows()),
          "a projection must be Euclidean, with a width for each of its axes and each centre");
  require(!units.projection.empty() ||
              ((sigma.rows() == 1 || sigma.rows() == m) && (sigma.cols() == 1 || sigma.cols() == d)),
          "sigma must be a number or have shape (", m, ",), (1, ", d, ") or (", m, ", ", d, "), but has ",
          sigma.rows(), " × ", sigma.cols(), " values");
  require(inv_cov.empty() || (inv_cov.cols() == d && (inv_cov.rows() == d || inv_cov.rows() == m * d)),
          "inv_cov must have shape (", d, ", ", d, ") or (", m, ", ", d, ", ", d, "), but has ",
          inv_cov.rows(), " × ", inv_cov.cols(), " values");
  require_finite(units.centers, "centers");
  require_finite(sigma, "sigma");
  require_finite(inv_cov, "inv_cov");
  for (const double width : sigma.values())
    require(width >= std::numeric_limits<double>::min(), "sigma must be positive, but has the value ", width);
}

bool has_only_diagonals(const Matrix<double>& stack) {
  for (Index i = 0; i < stack.rows(); ++i)
    for (Index j = 0; j < stack.cols(); ++j)
      if (j == i % stack.cols() ? stack(i, j) < 0 : stack(i, j) != 0) return false;
  return true;
}

// 1/σ for every centre and feature, times the roots of inv_cov if that is diagonal.
Matrix<double> diagonal_factors(const Units& units, bool with_inv_cov) {
  const Index d = units.n_features();
  const bool is_stack = with_inv_cov && units.inv_cov.rows() > d;
  Matrix<double> factors(is_stack ? units.count() : units.sigma.rows(), d);
  for (Index j = 0; j < factors.rows(); ++j)
    for (Index k = 0; k < d; ++k)
      factors(j, k) =
          (with_inv_cov ? std::sqrt(units.inv_cov(is_stack * j * d + k, k)) : 1) / units.width(j, k);
  return factors;
}

// The numbers that turn the first row into each of the others, to rounding; empty if there are none.
std::vector<double> multiples_of_first_row(const Matrix<double>& factors) {
  const auto first = factors.row(0);
  const Index largest = std::ranges::max_element(first) - first.begin();
  std::vector<double> multiples(factors.rows(), 1);
  for (Index j = 1; j < factors.rows(); ++j) {
    multiples[j] = factors(j, largest) / first[largest];
    for (Index k = 0; k < factors.cols(); ++k)
      if (!(std::abs(multiples[j] * first[k] - factors(j, k)) <= 0x1p-49 * factors(j, k))) return {};
  }
  return multiples;
}

bool all_equal(std::span<const double> values) {
  return std::ranges::count(values, values[0]) == std::ssize(values);
}

// Scaling by it is exact.
double power_of_two_below(double value) { return value > 0 ? std::ldexp(1.0, std::ilogb(value)) : 1; }

// Lᵀ of the inv_cov at position `center` in the stack. It has at least one row.
Matrix<double> full_factor(const Units& units, Index center) {
  const Index d = units.n_features();
  const bool is_stack = units.inv_cov.rows() > d;
  Matrix<double> factor = linalg::semidefinite_factor(units.inv_cov.view().row_range(center * d, d),
                                                      is_stack ? concat("inv_cov[", center, "]") : "inv_cov");
  if (factor.empty()) return Matrix<double>(1, d);
  return units.norm == Norm::manhattan ? linalg::symmetric_factor(factor) : factor;
}

}  // namespace

MetricForm form_of(const Units& units) {
  if (!units.projection.empty()) return {true, LocalMetric::diagonal};
  const bool is_full = !has_only_diagonals(units.inv_cov);
  if (is_full && units.inv_cov.rows() > units.n_features()) return {false, LocalMetric::full};
  const auto multiples = multiples_of_first_row(diagonal_factors(units, !units.inv_cov.empty() && !is_full));
  if (multiples.empty()) return {false, is_full ? LocalMetric::full : LocalMetric::diagonal};
  return {is_full, all_equal(multiples) ? LocalMetric::none : LocalMetric::scalar};
}

Metric::Metric(const Units& units, Executor& executor) {
  validate(units);
  const Index m = units.count(), d = units.n_features();
  if (!units.projection.empty()) {
    projection = units.projection;
    const bool is_round = std::ranges::all_of(std::views::iota(Index{0}, m),
                                              [&](Index j) { return all_equal(units.sigma.row(j)); });
    local = is_round ? LocalMetric::scalar : LocalMetric::diagonal;
    factors = is_round ? Matrix<double>(units.sigma.view().col_range(0, 1)) : units.sigma;
    for (double& factor : factors.values()) factor = 1 / factor;
    return;
  }
  const bool is_full = !has_only_diagonals(units.inv_cov);
  const bool is_full_stack = is_full && units.inv_cov.rows() > d;
  const Matrix<double> diagonals = diagonal_factors(units, !units.inv_cov.empty() && !is_full);
  const auto diagonal = [&](Index center) { return diagonals.row(diagonals.rows() > 1 ? center : 0); };

  local = form_of(units).local;
  if (local <= LocalMetric::scalar) {
    const auto multiples = multiples_of_first_row(diagonals);
    double remainder = 1;
    if (is_full) {
      projection = full_factor(units, 0);
      for (Index i = 0; i < projection.rows(); ++i)
        for (Index k = 0; k < d; ++k) projection(i, k) *= diagonal(0)[k];
    } else if (all_equal(diagonal(0))) {
      scales.assign(d, power_of_two_below(diagonal(0)[0]));
      remainder = diagonal(0)[0] / scales[0];
    } else {
      scales.assign(diagonal(0).begin(), diagonal(0).end());
    }

    factors = Matrix<double>(m, 1);
    for (Index j = 0; j < m; ++j) factors(j, 0) = remainder * multiples[multiples.size() > 1 ? j : 0];
    return;
  }

  if (is_full) {
    require_memory(40.0 * m * d * d, concat("a ", d, " × ", d, " matrix for each of ", m, " centres"),
                   "share one inv_cov and give sigma per centre or per feature, not both");
    factors = Matrix<double>(m, d * d);
    const Matrix<double> shared = is_full_stack ? Matrix<double>() : full_factor(units, 0);
    // Serial, so that the matrix named in an error is always the first bad one.
    for (Index j = 0; j < m; ++j, executor.checkpoint()) {
      const Matrix<double> factor = is_full_stack ? full_factor(units, j) : shared;
      for (Index i = 0; i < factor.size(); ++i) factors(j, i) = factor.values()[i] * diagonal(j)[i % d];
    }
  } else {
    factors = diagonals;
  }
  // The features' own scales move into S, which keeps the squares of coordinates in range.
  scales.assign(d, 0);
  for (Index i = 0; i < factors.size(); ++i)
    scales[i % d] = std::max(scales[i % d], std::abs(factors.values()[i]));
  for (double& scale : scales) scale = power_of_two_below(scale);
  for (Index i = 0; i < factors.size(); ++i) factors.values()[i] /= scales[i % d];
}

}  // namespace rbfnet::model
