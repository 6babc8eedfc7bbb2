#include "data/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/order.hpp"

namespace rbfnet::data {
namespace {

struct Moments {
  double mean, deviation;
};

Moments winsorized_moments(std::vector<double>& column, CancellationPoll& poll) {
  const Index n = std::ssize(column);
  const auto order_statistic = [&](Index rank) {
    poll(n);
    return data::order_statistic(column, rank);
  };
  // Values are pulled in to one span beyond the central 96%, which leaves ordinary data as it is.
  const Index trimmed = n < 10 ? 0 : std::max<Index>(n / 50, 1);
  const auto [least, most] = std::ranges::minmax(column);
  double low = order_statistic(trimmed), high = order_statistic(n - 1 - trimmed);
  if (low == high) {
    low = least;
    high = most;
  }
  const double span = high - low;
  if (span <= 4 * std::numeric_limits<double>::epsilon() * std::abs(high)) return {low, 0};

  double sum = 0, squares = 0;
  bool is_two_valued = true;
  for (const double x : column) {
    const double position = std::clamp((x - low) / span, -1.0, 2.0);
    sum += position;
    squares += position * position;
    is_two_valued &= x == least || x == most;
  }
  const double mean = sum / n;
  return {low + span * mean, span * (is_two_valued ? 1 : std::sqrt(squares / n - mean * mean))};
}

}  // namespace

Scaling::Scaling(const Matrix<double>& X) {
  std::vector<double> column(X.rows());
  CancellationPoll poll;
  for (Index k = 0; k < X.cols(); ++k) {
    for (Index i = 0; i < X.rows(); ++i) column[i] = X(i, k);
    const auto [mean, deviation] = winsorized_moments(column, poll);
    origin.push_back(mean);
    is_constant.push_back(deviation == 0);
    spread.push_back(deviation == 0 ? kIgnored : deviation);
  }
}

Matrix<double> Scaling::standardize(Matrix<double> X) const {
  CancellationPoll poll;
  for (Index i = 0; i < X.rows(); ++i, poll(X.cols()))
    for (Index k = 0; k < X.cols(); ++k) X(i, k) = is_constant[k] ? 0 : standardize(X(i, k), k);
  return X;
}

TargetScaling::TargetScaling(const Samples& samples) {
  const Index k = samples.n_outputs();
  const Matrix<double> first = samples.targets(0, 1);
  const double total = samples.total_weight();
  std::vector<double> shift(k), variance(k);
  samples.for_each_target([&](std::span<const double> y, double weight) {
    for (Index o = 0; o < k; ++o) shift[o] += weight / total * (y[o] - first(0, o));
  });
  samples.for_each_target([&](std::span<const double> y, double weight) {
    for (Index o = 0; o < k; ++o) variance[o] += weight / total * std::pow(y[o] - first(0, o) - shift[o], 2);
  });
  const bool is_regression = !samples.has_labels();
  for (Index o = 0; o < k; ++o) {
    deviation.push_back(std::sqrt(variance[o]));
    mean.push_back(first(0, o) + shift[o]);
    origin.push_back(is_regression ? mean.back() : 0);
    spread.push_back(is_regression && variance[o] > 0 ? deviation.back() : 1);
  }
}

TargetBounds::TargetBounds(const Samples& samples) : TargetBounds(samples.n_outputs()) {
  samples.for_each_target([&](std::span<const double> y, double) { include(y, y); });
}

void TargetBounds::include(std::span<const double> low, std::span<const double> high) {
  for (std::size_t o = 0; o < least.size(); ++o) {
    least[o] = std::min(least[o], low[o]);
    most[o] = std::max(most[o], high[o]);
  }
}

std::vector<double> TargetBounds::ranges() const {
  std::vector<double> ranges(least.size());
  std::ranges::transform(most, least, ranges.begin(), std::minus{});
  return ranges;
}

double TargetScaling::total_variance() const {
  return std::inner_product(deviation.begin(), deviation.end(), deviation.begin(), 0.0);
}

}  // namespace rbfnet::data
