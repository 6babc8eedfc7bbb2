#include "interpolate/tuning/judges.hpp"

#include <algorithm>
#include <cmath>

#include "data/order.hpp"
#include "interpolate/global/dense_system.hpp"
#include "interpolate/global/kernel_sum.hpp"
#include "interpolate/kriging/kriging.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

// The charge levels off, so that tameness is never bought by erasing the data. A signed distance, known only
// near its surface, has to leave its range.
void charge_overshoot(const Matrix<double>& probed, const Matrix<double>& values,
                      std::span<const double> scales, std::span<double> errors) {
  constexpr double kMargin = 0.1;  // of the range, by which a peak between points may exceed it
  constexpr double kMostCharge = 0.1;
  for (Index o = 0; o < std::ssize(errors) && !probed.empty(); ++o) {
    const auto [least, most] = std::ranges::minmax(data::column(values, o));
    const auto [low, high] = std::ranges::minmax(data::column(probed, o));
    const double excess = std::max(least - low, high - most) / scales[o] - kMargin;
    if (excess > 0) errors[o] += 1 / (std::pow(excess, -2) + std::pow(kMostCharge, -2));
  }
}

// Under an analytic kernel, far sites matter as much as near ones once a site is all but known from the
// others, which defeats the preconditioner. Other kernels need only stay clear of rounding.
bool is_too_flat(const Spline& spline, std::span<double> variances, double share) {
  if (spline.kernel.is_scale_free || variances.empty()) return false;
  const double low = data::order_statistic(variances, std::ssize(variances) / 50);
  return low + spline.smoothing * share < (spline.kernel.is_analytic() ? 1e-4 : 1e-9);
}

// A place and the sites that predict it.
struct Trial {
  const double* place;
  std::vector<Index> rows;
};

}  // namespace

Judge dense_judge(const Sample& sample, int degree, bool is_guarded, Executor& executor) {
  constexpr double kMostCondition = 1e14;  // beyond it, leave-one-out residuals are rounding
  constexpr double kMostMiss = 1e-7;
  const Polynomials polynomials(sample.sites->points, degree);
  return [&sample, &executor, is_guarded, polynomials, basis = polynomials.factorize(*sample.sites),
          scales = value_scales(sample.values)](const Spline& spline) -> std::vector<double> {
    // Without smoothing, a cluster makes every useful width singular, so it is judged as it would be solved.
    using enum DenseSystem::Method;
    const DenseSystem system(sample.sites, spline, basis,
                             !spline.is_definite() ? lu
                             : is_guarded          ? cholesky
                                                   : shifted_cholesky,
                             executor);
    if (!system.succeeded() || (is_guarded && system.condition() > kMostCondition)) return {};
    const Coefficients coefficients = system.solve(sample.values, executor);
    const Matrix<double>& weights = coefficients.weights;
    for (Index i = 0; i < weights.size(); ++i)
      if (!(system.shift() * std::abs(weights.values()[i]) <= kMostMiss * scales[i % weights.cols()]))
        return {};
    std::vector<double> errors = mean_squares(system.loo_residuals(weights, executor), scales);
    if (!is_guarded || errors.empty()) return errors;
    Matrix<double> probed(sample.probes.rows(), weights.cols());
    direct_sum(sample.sites->points, spline, weights, executor)
        .predict<double>(sample.probes, probed.view(), executor);
    polynomials.add(sample.probes, coefficients.polynomial, probed.view(), {}, executor);
    charge_overshoot(probed, sample.values, scales, errors);
    return errors;
  };
}

Judge trial_judge(const Sample& sample, const Hierarchy& hierarchy, const Spline& like, const TrialPlan& plan,
                  Executor& executor) {
  const Sites& sites = *sample.sites;
  const int degree = std::max(like.degree, like.kernel.least_degree);
  Process process(sites, like, Polynomials(sites.points, degree).factorize(sites), degree);
  const Index n = sites.size(), n_near = near_count(process), n_probes = plan.is_guarded ? plan.count : 0;
  const std::vector<Index> order = Random(0).sample(n, plan.count);
  // With gaps, a site is worth leaving out more than once.
  const Index n_left_out = std::min(plan.count, plan.leaves_gaps ? 4 * n : n);
  std::vector<Trial> trials(n_left_out + n_probes);
  executor.for_each_range(std::ssize(trials), 1e5, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      auto& [place, rows] = trials[i];
      const std::span query =
          i < n_left_out ? sites.points.row(order[i % n]) : sample.probes.row(i - n_left_out);
      place = query.data();
      neighbors::Neighbor gap{0, i < n_left_out ? 0.0 : -1.0};
      if (plan.leaves_gaps) sites.search.find(sample.probes.row(i), {&gap, 1});
      for (;; gap.square /= 2) {
        rows = hierarchy.surround(query, n_near, gap.square, growth(like.kernel.basis));
        if (std::ssize(rows) >= std::min(n_near, n / 2) || gap.square <= 0) break;
      }
    }
  });
  process.anchors.clear();  // one of them might be left out

  return [&sample, &executor, plan, process, order, n_left_out, trials = std::move(trials),
          scales = value_scales(sample.values)](const Spline& spline) mutable -> std::vector<double> {
    const Matrix<double>& values = sample.values;
    const Index d = sample.sites->n_axes();
    process.spline = spline;
    Matrix<double> guesses(std::ssize(trials), values.cols());
    std::vector<double> variances(trials.size());
    try {
      executor.for_each_range(guesses.rows(), 1e6, [&](Index first, Index count) {
        for (Index i = first; i < first + count; ++i) {
          if (trials[i].rows.empty()) continue;
          const Patch patch(process, trials[i].rows, 0, executor);
          Matrix<double> weights(1, std::ssize(patch.rows()));
          patch.krige({trials[i].place, 1, d}, {&variances[i], 1}, weights.view());
          for (Index j = 0; j < weights.cols(); ++j)
            for (Index o = 0; o < values.cols(); ++o)
              guesses(i, o) += weights(0, j) * values(patch.rows()[j], o);
        }
      });
    } catch (const SingularSystem&) {
      return {};
    }
    variances.resize(n_left_out);
    if (plan.is_for_iterations && is_too_flat(spline, variances, data::median(sample.sites->shares)))
      return {};
    Matrix<double> misses(guesses.view().row_range(0, n_left_out));
    for (Index i = 0; i < n_left_out; ++i)
      for (Index o = 0; o < values.cols(); ++o) misses(i, o) -= values(order[i % order.size()], o);
    std::vector<double> errors = mean_squares(misses, scales);
    charge_overshoot(Matrix<double>(guesses.view().row_range(n_left_out, guesses.rows() - n_left_out)),
                     values, scales, errors);
    return errors;
  };
}

}  // namespace rbfnet::interpolate
