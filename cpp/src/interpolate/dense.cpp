#include "interpolate/dense.hpp"

#include <algorithm>
#include <cmath>

#include "interpolate/outliers.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

Polynomials::Factors independent_polynomials(const Polynomials& polynomials, const Scatter& scatter,
                                             const Tolerance& tolerance) {
  Polynomials::Factors factors = polynomials.factorize(scatter.points, tolerance.resolution);
  if (factors.rank < polynomials.size() && !tolerance.is_guarded)
    throw SingularSystem(
        concat("Singular matrix: the points lie on a line, plane or curve, so the monomials do not have full "
               "column rank (",
               factors.rank, "/", polynomials.size(),
               "). Lower the degree, drop a coordinate, or pass smoothing='auto'"));
  return factors;
}

// Scores splines on some of the points.
class Judge {
 public:
  Judge(const Scatter& all, Index most_points, int degree, const Tolerance& tolerance, Executor& executor)
      : executor_(executor),
        scatter_(sample(all, most_points)),
        polynomials_(scatter_.points, degree),
        factors_(polynomials_.factorize(scatter_.points, tolerance.resolution)),
        probes_(tolerance.is_guarded ? kProbes : 0, all.points.cols()) {
    Random random(0);
    for (Index i = 0; i < probes_.rows(); ++i) {
      const auto from = all.points.row(random.below(all.points.rows())),
                 to = all.points.row(random.below(all.points.rows()));
      const double share = random.uniform();
      for (Index k = 0; k < probes_.cols(); ++k) probes_(i, k) = std::lerp(from[k], to[k], share);
    }
    const Matrix<double> columns(all.values.view().transposed());
    for (Index o = 0; o < columns.rows(); ++o) ranges_.push_back(std::ranges::minmax(columns.row(o)));
  }

  // Points along lines predict each other well however wild the surface between the lines is, so leaving the
  // values' range at probes between the points counts as an error too.
  double operator()(const Spline& spline) const {
    constexpr double kMargin = 0.1;  // of the range, by which a peak between points may exceed it
    const DenseSystem system(scatter_, spline, factors_, false, executor_);
    if (!system.succeeded()) return HUGE_VAL;
    const Coefficients coefficients = system.solve();
    if (!all_finite(coefficients.weights)) return HUGE_VAL;
    const Matrix<double> residuals = system.loo_residuals(coefficients.weights);
    Matrix<double> probed(probes_.rows(), residuals.cols());
    kernel_sum(scatter_.points, spline, coefficients.weights, executor_)
        .predict<double>(probes_, probed.view(), executor_);
    polynomials_.add(probes_, coefficients.polynomial, probed.view(), {}, executor_);

    double error = 0;
    for (Index o = 0; o < residuals.cols(); ++o) {
      const auto [least, most] = ranges_[o];
      if (least == most) continue;
      for (Index i = 0; i < residuals.rows(); ++i)
        error += std::pow(residuals(i, o) / (most - least), 2) / residuals.rows();
      double excess = 0;
      for (Index i = 0; i < probed.rows(); ++i)
        excess =
            std::max(excess, std::max(least - probed(i, o), probed(i, o) - most) / (most - least) - kMargin);
      error += excess * excess;
    }
    return std::isnan(error) ? HUGE_VAL : error;
  }

 private:
  static constexpr Index kProbes = 6000;  // a spike beside a crossing of two lines is easy to miss

  static Scatter sample(const Scatter& all, Index most) {
    const std::vector<Index> rows = Random(0).sample(all.points.rows(), most);
    std::vector<double> shares;
    for (const Index row : rows) shares.push_back(all.shares[row]);
    return {Table(all.points).gather(rows), Table(all.values).gather(rows), std::move(shares)};
  }

  Executor& executor_;
  Scatter scatter_;
  Polynomials polynomials_;
  Polynomials::Factors factors_;
  Matrix<double> probes_;
  std::vector<std::ranges::minmax_result<double>> ranges_;
};

}  // namespace

template <class Use>
auto DenseInterpolant::with_system(Executor& executor, Use use) const {
  require_dense_memory(scatter_.points.rows(), 1);
  const Polynomials::Factors factors = independent_polynomials(polynomials_, scatter_, tolerance_);
  const DenseSystem system(scatter_, spline_, factors, true, executor);
  const Coefficients coefficients = system.succeeded() ? system.solve() : Coefficients{};
  if (!system.succeeded() || !all_finite(coefficients.weights))
    throw SingularSystem("Singular matrix. Pass a larger epsilon, a higher degree, or smoothing='auto'");
  return use(system, coefficients);
}

DenseInterpolant::DenseInterpolant(Scatter scatter, const Spline& spline, const Tolerance& tolerance,
                                   std::optional<Coefficients> known, Executor& executor)
    : scatter_(std::move(scatter)),
      spline_(spline),
      tolerance_(tolerance),
      polynomials_(scatter_.points, spline.degree),
      coefficients_(known ? std::move(*known)
                          : with_system(executor, [](const DenseSystem&,
                                                     const Coefficients& solved) { return solved; })),
      kernel_sum_(kernel_sum(scatter_.points, spline, coefficients_.weights, executor)) {
  const Index k = scatter_.values.cols();
  require(coefficients_.weights.cols() == k && coefficients_.polynomial.rows() == polynomials_.size() &&
              coefficients_.polynomial.size() == polynomials_.size() * k,
          "the coefficients do not belong to these points and values");
  require_finite(coefficients_.polynomial, "the polynomial");
  if (!known && is_lopsided(scatter_.points, spline.kernel.basis)) require_met(executor);
}

// Whether a far point has left the others any digits shows only in the result.
void DenseInterpolant::require_met(Executor& executor) const {
  constexpr double kMostMiss = 1e-5;  // of the largest value
  const auto& [points, values, shares] = scatter_;
  Matrix<double> fitted(values.rows(), values.cols());
  evaluate(points, fitted.view(), {}, executor);
  for (Index o = 0; o < values.cols(); ++o) {
    double largest = 0;
    for (Index i = 0; i < values.rows(); ++i) largest = std::max(largest, std::abs(values(i, o)));
    Index n_met = 0;
    for (Index i = 0; i < values.rows(); ++i)
      n_met += std::abs(fitted(i, o) + spline_.smoothing * shares[i] * coefficients_.weights(i, o) -
                        values(i, o)) <= kMostMiss * largest;
    if (2 * n_met < values.rows())
      throw SingularSystem(
          "Singular matrix: some points lie so far from the rest that no digits are left for those. Remove "
          "them, or pass neighbors=50");
  }
}

void DenseInterpolant::evaluate(View<const double> x, View<double> values, View<double> gradients,
                                Executor& executor) const {
  gradients.data ? kernel_sum_.differentiate(x, values, gradients, executor)
                 : kernel_sum_.predict(x, values, executor);
  polynomials_.add(x, coefficients_.polynomial, values, gradients, executor);
}

Matrix<double> DenseInterpolant::loo_residuals(Executor& executor) const {
  return with_system(executor, [](const DenseSystem& system, const Coefficients& solved) {
    return system.loo_residuals(solved.weights);
  });
}

// A score costs n³, so the whole range is scanned on few points, and fewer steps follow on more.
Spline tune_dense(const Scatter& all, Spline spline, const Tuning& tuning, const Tolerance& tolerance,
                  Executor& executor) {
  constexpr Index kFew = 800, kMore = 2400;
  require_dense_memory(all.points.rows(), 1);
  const Scatter scatter = without_outliers(all);  // or only the void around them would be judged
  const Index n = scatter.points.rows();
  const auto judge = [&](Index most) { return Judge(scatter, most, spline.degree, tolerance, executor); };
  spline = tune(spline, tuning, judge(kFew));
  if (n > kFew) spline = retune(spline, tuning, judge(kMore), 14);
  return n > kMore ? retune(spline, tuning, judge(n), 5) : spline;
}

}  // namespace rbfnet::interpolate
