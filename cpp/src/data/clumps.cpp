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

constexpr Index kProbes = 64, kLargestClump = 64, kLeastClumps = 8;
constexpr double kLeastShare = 0.3;  // of the rows; among random points on a line, a fifth show such a gap

// A few loose clumps are a distribution's modes, into which new rows will fall too.
double needed_gap(double n_clumps) { return 6 + 250 / n_clumps; }

// The distance from row `probe` to the furthest of its twins, if a clear gap lies beyond them.
std::optional<double> clump_radius(const Matrix<double>& X, std::span<const Index> all, Index probe) {
  const Index n = X.rows(), most = std::min(kLargestClump, n / kLeastClumps);
  std::vector<double> squares(n);
  kernels<double>().selection.distances({X, all.data(), n}, &X(probe, 0), squares.data());
  std::ranges::partial_sort(squares, squares.begin() + most + 1);
  for (Index size = most; size > 1; --size)
    if (squares[size] > std::pow(needed_gap(double(n) / size), 2) * squares[size - 1])
      return std::sqrt(squares[size - 1]);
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
  std::vector<std::optional<double>> found(probes.size());
  executor.for_each(std::ssize(probes), 4.0 * probes.size() * X.size(),
                    [&](Index i) { found[i] = clump_radius(X, all, probes[i]); });
  std::vector<double> radii;
  for (const auto& radius : found)
    if (radius) radii.push_back(*radius);
  if (radii.size() < kLeastShare * probes.size()) return {};

  const DistinctRows places(X);
  if (places.count() < n && is_lattice(Table(X).gather(places.firsts))) return {};
  const double radius = 2 * median(radii);
  std::vector<Index> clumps = radius > 0 ? follow_leaders(X, radius, random) : places.numbers;
  return std::ranges::max(clumps) + 1 >= kLeastClumps ? clumps : std::vector<Index>();
}

}  // namespace rbfnet::data
