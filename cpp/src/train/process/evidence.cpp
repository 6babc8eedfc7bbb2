#include "train/process/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "data/distinct.hpp"
#include "optimize/lbfgs.hpp"

namespace rbfnet::train {
namespace {

// Derivatives of the cost by what the covariance matrix is made of.
struct Derivatives {
  Matrix<double> points;
  // For each strip of the matrix, so that they add up in one order.
  enum { kNugget, kGroupVariance, kLogDetailVariance, kLogDetailScale, kCount };
  Matrix<double> sums;

  double total(int which) const {
    double sum = 0;
    for (Index strip = 0; strip < sums.rows(); ++strip) sum += sums(strip, which);
    return sum;
  }
};

// With W = K⁻¹ − the mean of ααᵀ over the columns of `alphas`, these are of Σ W ∘ K, at a fixed W.
Derivatives differentiate(const model::Kernel& kernel, const model::Sites& sites,
                          const linalg::Cholesky& factor, const Matrix<double>& alphas, Executor& executor) {
  const Kernels<double>& simd = kernels<double>();
  const Index n = sites.size(), rank = sites.points.cols(), lanes = simd.lanes;
  const linalg::Panels<double> inverse = factor.inverse(executor);
  const Matrix<double> terms = data::side_by_side(sites.points, Matrix<double>(n, 1, 1));
  linalg::Panels<double> points(rank, n), weights(alphas.cols(), n);
  points.put(0, 0, sites.points.view().transposed());
  weights.put(0, 0, alphas.view().transposed());

  Derivatives by{Matrix<double>(n, rank), Matrix<double>(ceil_div(n, lanes), Derivatives::kCount)};
  executor.run(by.sums.rows(), (5.0 * rank + 80) * n * n, [&](Executor::Tasks& tasks) {
    const linalg::Panels<double> tiles(n, 3 * lanes);
    double *squares = tiles.strip(0), *values = tiles.strip(lanes), *slopes = tiles.strip(2 * lanes);
    Matrix<double> moments(rank + 1, lanes);
    while (const auto strip = tasks.next()) {
      const auto [col, end] = Range{0, n}.piece(*strip, lanes);
      const auto sums = by.sums.row(*strip);
      double* W = inverse.strip(col);
      simd.product(alphas, weights.strip(col), lanes, W, lanes, Update::subtract);
      for (Index j = col; j < end; ++j) {
        sums[by.kNugget] += W[j * lanes + j - col] * sites.noise_shares[j];
        for (Index i = 0; i < std::ssize(sites.groups); ++i)
          if (sites.groups[i] == sites.groups[j]) sums[by.kGroupVariance] += W[i * lanes + j - col];
      }
      model::measure_squares(sites.points, points.strip(col), squares);
      for (const model::Kernel::Component& component : kernel.components) {
        const double factor = kernel.argument_factor(component), gain = component.variance * factor;
        model::scale_panel(squares, n, factor, values);
        simd.bases[int(kernel.basis)].activate(values, n, slopes);
        simd.gradients.multiply(slopes, W, n);
        if (&component != kernel.components.data()) {
          sums[by.kLogDetailVariance] = component.variance * simd.dot(values, W, n);
          sums[by.kLogDetailScale] = 2 * gain * simd.dot(slopes, squares, n);
        }
        simd.product(terms.view().transposed(), slopes, lanes, moments.data(), lanes, Update::assign);
        for (Index j = col; j < end; ++j)
          for (Index f = 0; f < rank; ++f)
            by.points(j, f) += 4 * gain * (moments(rank, j - col) * sites.points(j, f) - moments(f, j - col));
      }
    }
  });
  return by;
}

// The observations' places under some settings, and the chain rule back to those.
class Placement {
 public:
  Placement(const ProcessSettings& settings, const Observations& observations)
      : settings_(settings), positions_(observations.size(), observations.X.cols()) {
    const Index n = positions_.rows(), d = positions_.cols();
    sites = {Matrix<double>(n, d + settings.is_oblique), observations.noise_shares, observations.groups,
             std::exp(settings.log_group_variance.value)};
    for (Index f = 0; f < d; ++f) {
      const Axis& axis = settings.axes[f];
      const double scale = settings.scale(f);
      for (Index i = 0; i < n; ++i) {
        positions_(i, f) = axis.position(observations.X(i, f));
        sites.points(i, f) = scale * positions_(i, f).value;
        if (settings.is_oblique) sites.points(i, d) += axis.direction.value * positions_(i, f).value;
      }
    }
  }

  void add_gradient(double factor, const Matrix<double>& by_points, ProcessSettings& gradient) const {
    const Index d = positions_.cols();
    for (Index f = 0; f < d; ++f) {
      Axis& by = gradient.axes[f];
      const double scale = settings_.scale(f);
      double by_log_scale = 0;
      for (Index i = 0; i < positions_.rows(); ++i) {
        const auto [value, by_skew, by_log_tail] = positions_(i, f);
        const double straight = factor * by_points(i, f),
                     oblique = settings_.is_oblique ? factor * by_points(i, d) : 0;
        const double by_value = straight * scale + oblique * settings_.axes[f].direction.value;
        by_log_scale += straight * scale * value;
        by.direction.value += oblique * value;
        by.skew.value += by_value * by_skew;
        by.log_tail.value += by_value * by_log_tail;
      }
      by.log_scale.value += by_log_scale;
      gradient.log_scale.value += by_log_scale;
      gradient.range_power.value -= by_log_scale * by.log_range;
    }
  }

  model::Sites sites;

 private:
  const ProcessSettings& settings_;
  Matrix<Axis::Position> positions_;
};

double prior_cost(ProcessSettings& settings, ProcessSettings* gradient) {
  const std::vector<Setting*> all = settings.all(), slopes = gradient ? gradient->all() : all;
  double cost = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double excess = all[i]->is_free ? (all[i]->value - all[i]->mean) / all[i]->deviation : 0;
    cost += excess * excess / 2;
    if (gradient) slopes[i]->value = excess / all[i]->deviation;
  }
  return cost;
}

}  // namespace

double evidence_cost(ProcessSettings& settings, const Observations& observations, ProcessSettings* gradient,
                     Executor& executor) {
  const Index n = observations.size();
  const Placement placement(settings, observations);
  const model::Kernel kernel = settings.kernel();
  const std::vector<double> nuggets = settings.nuggets(n);
  std::vector<linalg::Cholesky> factors;
  for (const double nugget : nuggets)
    factors.push_back(model::factorize(kernel, placement.sites, nugget, executor));
  const Conditioned fit(observations, factors, nuggets, executor);
  const double cost = fit.cost + prior_cost(settings, gradient);
  if (!gradient || !std::isfinite(cost)) return cost;

  for (Index c = 0; c < std::ssize(nuggets); ++c) {
    const Index count = std::ranges::count(fit.nugget_of, c);
    if (count == 0) continue;
    Matrix<double> alphas(n, count);
    double by_nugget = 0;
    for (Index o = 0, next = 0; next < count; ++o) {
      if (fit.nugget_of[o] != c) continue;
      for (Index i = 0; i < n; ++i) alphas(i, next) = fit.weights(i, o) / std::sqrt(count * fit.variances[o]);
      by_nugget += (observations.n_repeats - observations.scatter[o] / (nuggets[c] * fit.variances[o])) /
                   (2 * nuggets[c]);
      ++next;
    }
    const Derivatives by = differentiate(kernel, placement.sites, factors[c], alphas, executor);
    const double factor = count / 2.0;
    placement.add_gradient(factor, by.points, *gradient);
    gradient->log_nuggets[c].value +=
        (by_nugget + factor * by.total(by.kNugget)) * std::exp(settings.log_nuggets[c].value);
    gradient->log_group_variance.value +=
        factor * by.total(by.kGroupVariance) * placement.sites.group_variance;
    gradient->log_detail_variance.value += factor * by.total(by.kLogDetailVariance);
    gradient->log_detail_scale.value += factor * by.total(by.kLogDetailScale);
  }
  return cost;
}

double maximize_evidence(ProcessSettings& settings, const Observations& observations, Index max_iterations,
                         Executor& executor) {
  ProcessSettings gradient = settings;
  std::vector<Setting*> free = settings.all(), slopes = gradient.all();
  for (auto* list : {&free, &slopes})
    std::erase_if(*list, [](const Setting* setting) { return !setting->is_free; });
  // A step should mean as much for each variable, and the priors' deviations say roughly how much that is.
  std::vector<double> x;
  for (const Setting* setting : free) x.push_back(setting->value / setting->step());
  const auto move_to = [&](std::span<const double> point) {
    for (std::size_t i = 0; i < free.size(); ++i) free[i]->value = point[i] * free[i]->step();
  };
  double least = HUGE_VAL;
  const auto function = [&](std::span<const double> point, std::span<double> derivatives) {
    move_to(point);
    const double cost = evidence_cost(settings, observations, &gradient, executor);
    for (std::size_t i = 0; i < free.size(); ++i) derivatives[i] = slopes[i]->value * free[i]->step();
    least = std::min(least, cost);
    return cost;
  };
  const double least_gain = 0.1 + 1e-3 * observations.Y.size();
  optimize::minimize({.function = function,
                      .max_iterations = max_iterations,
                      .least_gain = least_gain,
                      .window = 3,
                      .max_step = 1.0},
                     x, executor);
  move_to(x);
  return least;
}

}  // namespace rbfnet::train
