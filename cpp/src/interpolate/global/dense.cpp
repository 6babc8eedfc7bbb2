#include "interpolate/global/dense.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "interpolate/global/kernel_sum.hpp"
#include "interpolate/outliers.hpp"
#include "linalg/product.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

using Method = DenseSystem::Method;

// Misses, as shares of the values' range.
constexpr double kExact = 1e-9;  // needs no refinement
constexpr double kGood = 1e-6;   // needs no other factorisation

class Residuals {
 public:
  Residuals(const Sites& sites, const Spline& spline, const Polynomials& polynomials,
            const Matrix<double>& values, std::vector<Index> rows, Executor& executor)
      : sites_(sites),
        spline_(spline),
        polynomials_(polynomials),
        values_(values),
        scales_(value_scales(values)),
        rows_(std::move(rows)),
        executor_(executor) {}

  Matrix<double> of(const Coefficients& coefficients) const { return of(coefficients, values_); }

  // Many outputs are first checked in a few sums with random signs. One that misses shows in those
  // undiminished.
  double miss(const Coefficients& coefficients) const {
    constexpr Index kSums = 4;
    const Index k = values_.cols();
    if (k > 4 * kSums) {
      Matrix<double> mix(k, kSums);
      Random random(0);
      for (Index i = 0; i < mix.size(); ++i)
        mix.values()[i] = (random.below(2) ? 1 : -1) * (1 + random.uniform()) / scales_[i / kSums];
      const auto mixed = [&](const Matrix<double>& columns) {
        return linalg::multiply(columns, mix, executor_);
      };
      const Coefficients sums{mixed(coefficients.weights), mixed(coefficients.polynomial)};
      const double miss = largest(of(sums, mixed(values_)), std::vector<double>(kSums, 1));
      if (miss <= kExact * std::sqrt(k)) return std::min(miss, kExact);
    }
    return largest(of(coefficients), scales_);
  }

 private:
  Matrix<double> of(const Coefficients& coefficients, const Matrix<double>& values) const {
    if (!all_finite(coefficients.weights)) return Matrix<double>(values.rows(), values.cols(), HUGE_VAL);
    Matrix<double> residuals = sum_at_points(sites_.points, spline_, coefficients.weights, executor_);
    polynomials_.add(sites_.points, coefficients.polynomial, residuals.view(), {}, executor_);
    for (Index i = 0; i < values.rows(); ++i)
      for (Index o = 0; o < values.cols(); ++o)
        residuals(i, o) = values(i, o) - residuals(i, o) -
                          spline_.smoothing * sites_.shares[i] * coefficients.weights(i, o);
    return residuals;
  }

  double largest(const Matrix<double>& residuals, std::span<const double> scales) const {
    double miss = 0;
    for (const Index i : rows_)
      for (Index o = 0; o < residuals.cols(); ++o)
        miss = std::isnan(residuals(i, o)) ? HUGE_VAL : std::max(miss, std::abs(residuals(i, o)) / scales[o]);
    return miss;
  }

  const Sites& sites_;
  const Spline& spline_;
  const Polynomials& polynomials_;
  const Matrix<double>& values_;
  std::vector<double> scales_;
  std::vector<Index> rows_;
  Executor& executor_;
};

// With iterative refinement, for as long as that helps.
DenseSolution solve_with(std::shared_ptr<const DenseSystem> system, const Matrix<double>& values,
                         const Residuals& residuals, Executor& executor) {
  if (!system->succeeded()) return {{{}, HUGE_VAL}, nullptr};
  Solution best{system->solve(values, executor), 0};
  best.miss = residuals.miss(best.coefficients);
  for (bool has_gained = true; has_gained && best.miss > kExact && std::isfinite(best.miss);) {
    Solution next{system->solve(residuals.of(best.coefficients), executor), 0};
    linalg::add_to(next.coefficients.weights.values(), best.coefficients.weights.values());
    linalg::add_to(next.coefficients.polynomial.values(), best.coefficients.polynomial.values());
    next.miss = residuals.miss(next.coefficients);
    has_gained = next.miss < best.miss / 4;
    if (next.miss < best.miss) best = std::move(next);
  }
  return {std::move(best), std::move(system)};
}

}  // namespace

// The projection that Cholesky needs spreads the rounding of the largest entries over all others, so a
// lopsided matrix goes to LU.
DenseSolution solve_densely(const SharedSites& sites, const Spline& spline, const Matrix<double>& values,
                            std::shared_ptr<const DenseSystem> known, Executor& executor) {
  const std::vector<double> radii = radii_of(sites->points);
  const bool has_far_points = is_lopsided(radii, spline.kernel.basis);

  const Polynomials polynomials(sites->points, spline.degree);
  const Residuals residuals(*sites, spline, polynomials, values,
                            checkable_rows(sites->points, spline.kernel.basis), executor);

  DenseSolution best{{{}, HUGE_VAL}, nullptr};
  if (known) best = solve_with(std::move(known), values, residuals, executor);
  if (best.miss <= kGood) return best;
  const PolynomialBasis basis = polynomials.factorize_or_reject(*sites);
  const auto [least, most] = std::ranges::minmax(sites->shares);
  const bool suits_cholesky = spline.is_definite() && !has_far_points &&
                              !spline.has_lopsided_smoothing(least, most, std::ranges::max(radii));
  for (const Method method : {Method::cholesky, Method::shifted_cholesky, Method::lu}) {
    if (best.miss <= kGood || (method != Method::lu && !suits_cholesky)) continue;
    try {
      DenseSolution next = solve_with(std::make_shared<DenseSystem>(sites, spline, basis, method, executor),
                                      values, residuals, executor);
      if (next.miss < best.miss) best = std::move(next);
    } catch (const TooLarge&) {
      if (best.miss > kWorstMiss) throw;
    }
  }
  if (best.miss <= (has_far_points ? kWorstMiss / 100 : kWorstMiss)) return best;
  if (has_far_points)
    throw SingularSystem(
        "Singular matrix: some points lie so far from the rest that no digits are left for those. Remove "
        "them, or "
        "pass neighbors=50");
  throw SingularSystem(
      concat("Singular matrix",
             std::isinf(best.miss) ? ""
                                   : concat(": the best solution misses the values by ", std::setprecision(2),
                                            best.miss, " of their range"),
             ". Pass ", spline.kernel.is_scale_free ? "a rougher kernel" : "a larger epsilon",
             spline.is_definite() ? "" : ", a higher degree", " or smoothing='auto'"));
}

}  // namespace rbfnet::interpolate
