#include "interpolate/local/guard.hpp"

#include <algorithm>
#include <cmath>

#include "interpolate/shepard.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr double kSafePower = 2;

// The spline's share of the result.
double trust(double risk, double limit) {
  return risk < limit ? 1 : risk < HUGE_VAL && limit > 0 ? std::pow(limit / risk, 2) : 0;
}

double rms_error(std::span<const GuardTrial> trials, double limit) {
  double sum = 0;
  for (const GuardTrial& trial : trials) {
    const double t = trust(trial.risk, limit);
    sum += (1 - t) * (1 - t) * trial.safe_square;
    if (t > 0) sum += t * (t * trial.spline_square + 2 * (1 - t) * trial.product);
  }
  return std::sqrt(std::max(sum, 0.0) / std::max<double>(trials.size(), 1));
}

template <class Value>
std::pair<double, double> extremes(Index count, Value value) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (Index i = 0; i < count; ++i) low = std::min(low, value(i)), high = std::max(high, value(i));
  return {low, high};
}

double clamp_to_neighbors(double value, const Stencil& stencil, const Matrix<double>& values, Index column) {
  const auto [low, high] =
      extremes(stencil.weights.cols, [&](Index i) { return values(stencil.neighbors[i].index, column); });
  return low <= high ? std::clamp(value, low, high) : value;
}

// out ← the derivative of inverse-distance weights by one feature of the query, which is 0 on a point.
void differentiate_safe(const Stencil& stencil, const Matrix<double>& points, std::span<const double> safe,
                        Index feature, std::span<double> out) {
  double mean = 0;
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const auto [index, square] = stencil.neighbors[i];
    out[i] = square > 0 ? kSafePower * (points(index, feature) - stencil.query[feature]) / square : 0;
    mean += safe[i] * out[i];
  }
  for (std::size_t i = 0; i < safe.size(); ++i) out[i] = safe[i] * (out[i] - mean);
}

}  // namespace

struct Guard::Exposure {
  neighbors::Neighbor nearest;
  double negative = 0, spacing = 0;

  double gap() const { return std::sqrt(nearest.square); }
  double risk() const { return negative * (1 + gap() / spacing); }

  // The derivative of ln risk by one feature of the query.
  double growth(const Stencil& stencil, const Matrix<double>& points, Index feature) const {
    double change = 0;
    for (Index i = 0; i < stencil.weights.cols; ++i)
      if (stencil.weights(0, i) < 0) change -= stencil.weights(1 + feature, i);
    const double offset = stencil.query[feature] - points(nearest.index, feature);
    return change / negative + (gap() > 0 ? offset / gap() / (spacing + gap()) : 0);
  }
};

// The spacing is half the distance to the fourth nearest point, which is the step along a line, and does not
// collapse where measurements were repeated a hair apart.
Guard::Guard(const Sites& sites, const Matrix<double>& values, Executor& executor)
    : spacings_(sites.size()), ranges_(value_scales(values)) {
  constexpr Index kRank = 4;
  const Matrix<double>& points = sites.points;
  const neighbors::NeighborSearch& search = sites.search;
  executor.for_each_range(points.rows(), search.work(kRank), [&](Index first, Index count) {
    neighbors::Neighbor slots[kRank];
    for (const Index i : search.order().subspan(first, count)) {
      const std::span<neighbors::Neighbor> found = search.find_apart(points.row(i), slots);
      spacings_[i] = found.empty() ? 1 : std::sqrt(found.back().square) / 2;
    }
  });
}

Guard::Exposure Guard::exposure(const Stencil& stencil) const {
  Exposure exposure{std::ranges::min(stencil.neighbors, std::less())};
  for (Index i = 0; i < stencil.weights.cols; ++i) {
    exposure.negative -= std::min(stencil.weights(0, i), 0.0);
    exposure.spacing += spacings_[stencil.neighbors[i].index];
  }
  exposure.spacing /= stencil.weights.cols;
  if (!stencil.is_solved) exposure.negative = HUGE_VAL;
  return exposure;
}

GuardTrial Guard::trial(const Stencil& stencil, const Matrix<double>& values,
                        std::span<const double> truth) const {
  GuardTrial trial{exposure(stencil).risk(), 0, 0, 0, 0};
  Matrix<double> guesses(2, values.cols()), safe(1, stencil.weights.cols);
  inverse_distance_weights(stencil.neighbors, kSafePower, safe.values());
  weighted_sum(stencil.neighbors, stencil.weights, values, guesses.view().row_range(0, 1));
  weighted_sum(stencil.neighbors, safe, values, guesses.view().row_range(1, 1));
  for (Index j = 0; j < values.cols(); ++j) {
    const double spline_error = (guesses(0, j) - truth[j]) / ranges_[j],
                 safe_error = (guesses(1, j) - truth[j]) / ranges_[j];
    if (std::isnan(safe_error)) continue;  // a missing value
    trial.spline_square += spline_error * spline_error;
    trial.product += spline_error * safe_error;
    trial.safe_square += safe_error * safe_error;
    trial.excess = std::max(
        trial.excess, std::abs(truth[j] - clamp_to_neighbors(truth[j], stencil, values, j)) / ranges_[j]);
  }
  return trial;
}

// The limit is the least that costs the trials no accuracy, and the allowance the most that they needed, each
// with a margin for queries further out than any of them. On rough data an excess is only an outlier, so the
// allowance grows no further than the spline's lead over inverse distances.
double Guard::calibrate(std::span<const GuardTrial> trials) {
  constexpr double kTolerance = 1.02, kMargin = 8, kLeastAllowance = 0.025;
  double least = HUGE_VAL;
  for (double limit = 0x1p30; limit >= 1; limit /= 2) {
    const double error = rms_error(trials, limit);
    least = std::min(least, error);
    if (!(error > kTolerance * least)) limit_ = kMargin * limit;
  }
  double needed = 0;
  for (const GuardTrial& trial : trials) needed = std::max(needed, trial.excess);
  const double lead = std::max(1.0, rms_error(trials, 0) / least);
  allowance_ = std::clamp(kMargin / 2 * needed, kLeastAllowance, lead * kLeastAllowance);
  return least;
}

void Guard::restrain(const Stencil& stencil, const Matrix<double>& points) const {
  const Exposure exposure = this->exposure(stencil);
  const double t = trust(exposure.risk(), limit_);
  if (t == 1) return;
  const View<double> weights = stencil.weights;
  const auto blend = [&](double spline, double safe) { return t > 0 ? safe + t * (spline - safe) : safe; };
  std::vector<double> safe(weights.cols), safe_slopes(weights.cols);
  inverse_distance_weights(stencil.neighbors, kSafePower, safe);
  for (Index feature = 0; feature + 1 < weights.rows; ++feature) {
    differentiate_safe(stencil, points, safe, feature, safe_slopes);
    const double t_slope = -2 * t * exposure.growth(stencil, points, feature);
    for (Index i = 0; i < weights.cols; ++i)
      weights(1 + feature, i) =
          blend(weights(1 + feature, i), safe_slopes[i]) + (t > 0 ? t_slope * (weights(0, i) - safe[i]) : 0);
  }
  for (Index i = 0; i < weights.cols; ++i) weights(0, i) = blend(weights(0, i), safe[i]);
}

void Guard::confine(const Stencil& stencil, const Matrix<double>& values, View<double> results) const {
  for (Index j = 0; j < results.cols; ++j) {
    const double edge = clamp_to_neighbors(results(0, j), stencil, values, j), excess = results(0, j) - edge;
    const double share = allowance_ * ranges_[j] / std::abs(excess);
    if (!(share < 1)) continue;
    results(0, j) = edge + excess * share * (2 - share);
    for (Index row = 1; row < results.rows; ++row) results(row, j) *= share * share;
  }
}

}  // namespace rbfnet::interpolate
