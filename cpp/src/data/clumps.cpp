#include "data/clumps.hpp"

#include <algorithm>
#include <cmath>

#include "data/distinct.hpp"
#include "data/order.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/random.hpp"
#include "runtime/table.hpp"

namespace rbfnet::data {
namespace {

constexpr Index kProbes = 64, kLargestClump = 64, kLeastClumps = 8, kMostNeighbors = 1024;
constexpr double kLeastShare = 0.3;  // of the rows; among random points on a line, a fifth show such a gap

// A few loose clumps are a distribution's modes, into which new rows will fall too.
double needed_gap(double n_clumps) { return 6 + 250 / n_clumps; }

// The distances from row `probe` to its `count` nearest rows, itself first.
std::vector<double> nearest_distances(const Matrix<double>& X, std::span<const Index> all, Index probe,
                                      Index count) {
  std::vector<double> distances(X.rows());
  kernels<double>().selection.distances({X, all.data(), X.rows()}, &X(probe, 0), distances.data());
  std::ranges::nth_element(distances, distances.begin() + count);
  distances.resize(count);
  std::ranges::sort(distances);
  for (double& square : distances) square = std::sqrt(square);
  return distances;
}

// Twins lie far nearer to each other than to any other row.
std::optional<double> twin_radius(const Matrix<double>& distances, Index n_rows) {
  std::vector<double> radii;
  for (Index i = 0; i < distances.rows(); ++i) {
    Index size = std::min(kLargestClump, n_rows / kLeastClumps);
    while (size > 1 && !(distances(i, size) > needed_gap(double(n_rows) / size) * distances(i, size - 1)))
      --size;
    if (size > 1) radii.push_back(distances(i, size - 1));
  }
  return radii.size() < kLeastShare * distances.rows() ? std::nullopt : std::optional(2 * median(radii));
}

// Along a track, twice the rows lie twice as far, until other tracks come into reach. That is the width of
// the gaps, which a held-out stretch should have too. A lone curve has no such scale.
std::optional<double> track_radius(const Matrix<double>& distances) {
  constexpr Index kLeastRows = 16;
  constexpr double kOnALine = 1.7;  // the growth is 2 on a line, and 1.41 in a plane
  const auto reach = [&](Index count) { return median(column(distances, count)); };
  for (Index count = kLeastRows / 2; 2 * count < distances.cols(); count *= 2)
    if (!(reach(2 * count) > kOnALine * reach(count)))
      return count >= kLeastRows && reach(count) > 0 ? std::optional(0.7 * reach(count)) : std::nullopt;
  return {};
}

// Each row joins an earlier leader within `radius`, or leads. Rows are met in order along a random direction,
// so that only the last few leaders can be near.
std::vector<Index> follow_leaders(const Matrix<double>& X, double radius, Random& random) {
  const Index n = X.rows(), d = X.cols();
  std::vector<double> direction(d);
  for (double& element : direction) element = random.normal();
  const double window = radius * std::min(std::sqrt(dot(direction, direction)), 2.0);
  std::vector<std::pair<double, Index>> order, leaders;
  for (Index i = 0; i < n; ++i) order.emplace_back(dot(direction, X.row(i)), i);
  std::ranges::sort(order);
  const auto are_near = [&](Index a, Index b) {
    double square = 0;
    for (Index f = 0; f < d && square <= radius * radius; ++f) square += std::pow(X(a, f) - X(b, f), 2);
    return square <= radius * radius;
  };
  std::vector<Index> clumps(n);
  CancellationPoll poll;
  for (const auto& [position, i] : order) {
    Index leader = std::ssize(leaders) - 1;
    for (; leader >= 0 && !are_near(leaders[leader].second, i); --leader, poll(8))
      if (position - leaders[leader].first > window) leader = 0;
    clumps[i] = leader < 0 ? std::ssize(leaders) : leader;
    if (leader < 0) leaders.emplace_back(position, i);
  }
  return clumps;
}

bool is_evenly_spaced(std::span<const double> sorted) {
  double step = HUGE_VAL;
  for (std::size_t i = 1; i < sorted.size(); ++i) step = std::min(step, sorted[i] - sorted[i - 1]);
  return sorted.back() - sorted.front() <= 2 * step * sorted.size();
}

}  // namespace

bool is_lattice(const Matrix<double>& places) {
  CancellationPoll poll;
  for (Index f = 0; f < places.cols(); ++f, poll(64 * places.rows())) {
    std::vector<double> values = column(places, f);
    std::erase_if(values, [](double x) { return std::isnan(x); });
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    if (4 * std::ssize(values) > places.rows() && !is_evenly_spaced(values)) return false;
  }
  return true;
}

std::vector<Index> find_clumps(const Matrix<double>& X, Executor& executor) {
  const Index n = X.rows();
  if (n < 2 * kLeastClumps) return {};
  Random random(0);
  const std::vector<Index> probes = random.sample(n, kProbes);
  std::vector<Index> all(n);
  std::iota(all.begin(), all.end(), 0);
  Matrix<double> distances(std::ssize(probes), std::min(kMostNeighbors, n / 4) + 1);
  executor.for_each(distances.rows(), 8.0 * probes.size() * X.size(), [&](Index i) {
    std::ranges::copy(nearest_distances(X, all, probes[i], distances.cols()), &distances(i, 0));
  });
  std::optional<double> radius = twin_radius(distances, n);
  if (!radius && X.cols() > 1 && X.cols() <= kMostSpatialFeatures) radius = track_radius(distances);
  if (!radius) return {};

  const DistinctRows places(X);
  if (places.count() < n && is_lattice(Table(X).gather(places.firsts))) return {};
  std::vector<Index> clumps = *radius > 0 ? follow_leaders(X, *radius, random) : places.numbers;
  return std::ranges::max(clumps) + 1 >= kLeastClumps ? clumps : std::vector<Index>();
}

}  // namespace rbfnet::data
