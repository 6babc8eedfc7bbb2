#include "interpolate/coincidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/order.hpp"

namespace rbfnet::interpolate {
namespace {

using neighbors::Neighbor;

constexpr Index kFew = 10, kMany = 8192;
constexpr double kShareOfExtent = 1e-5, kFewRatio = 1e-3, kManyRatio = 1e-8;

// How far a group may spread along each axis. The extent is that of the middle nine tenths, as outliers must
// not widen it.
std::vector<double> widest_groups(const Sites& sites) {
  const Index n = sites.size(), step = ceil_div(n, 4096), count = ceil_div(n, step);
  std::vector<double> widths;
  for (Index f = 0; f < sites.n_axes(); ++f) {
    std::vector<double> sample = data::column({&sites.points(0, f), count, 1, step * sites.n_axes()}, 0);
    const double low = data::order_statistic(sample, count / 20),
                 high = data::order_statistic(sample, count - 1 - count / 20);
    widths.push_back(kShareOfExtent * (high - low));
  }
  // An axis that only rounding moves along has no extent of its own.
  const double least = 1e-9 * std::ranges::max(widths);
  for (double& width : widths) width = std::max(width, least);
  return widths;
}

}  // namespace

std::vector<Index> find_coincident(const Sites& sites, Executor& executor) {
  const Index n = sites.size();
  std::vector<Index> leaders(n);
  std::iota(leaders.begin(), leaders.end(), 0);
  const std::vector<double> widths = widest_groups(sites);
  const double reach = dot(widths, widths);
  std::vector<char> is_suspect(n);
  executor.for_each_range(n, 4000, [&](Index first, Index count) {
    Neighbor two[2];
    const std::span order = sites.search.order().subspan(first, count);
    for (Index place = 0; place < count; ++place) {
      __builtin_prefetch(&sites.points(order[std::min(place + 8, count - 1)], 0));
      is_suspect[order[place]] =
          sites.search.find(sites.points.row(order[place]), two, {.within = reach}).size() == 2;
    }
  });

  // Among n random points in d dimensions, one set in a thousand has a pair this much nearer than the next
  // point.
  const double few_ratio = std::min(kFewRatio, std::pow(0.001 / n, 1.0 / sites.n_axes()));
  double many_ratio = kManyRatio;
  for (const Rounding& rounding : sites.roundings) many_ratio = std::max(many_ratio, 100 * rounding.relative);
  const double many_reach = reach * std::pow(many_ratio / kShareOfExtent, 2);

  std::vector<Neighbor> slots;
  CancellationPoll poll;
  for (Index i = 0; i < n; ++i) {
    if (!is_suspect[i]) continue;
    const auto is_near = [&](const Neighbor& other) {
      for (Index f = 0; f < sites.n_axes(); ++f)
        if (std::abs(sites.points(other.index, f) - sites.points(i, f)) > widths[f]) return false;
      return true;
    };
    std::span<Neighbor> found;
    Index size = 1;  // of the group, with this point
    for (Index wanted = kFew + 1; wanted <= kMany; wanted *= 4) {
      slots.resize(std::min(wanted, n));
      found = sites.search.find(sites.points.row(i), slots);
      poll(64 * wanted);
      for (Index m = 2; m < std::ssize(found) && is_near(found[m - 1]); ++m) {
        const double ratio = m <= kFew && 2 * m < n ? few_ratio : many_ratio;
        if (found[m - 1].square <= ratio * ratio * found[m].square) size = m;
      }
      if (wanted >= n || found.back().square > many_reach) break;
    }
    for (const Neighbor& member : found.first(size)) {
      leaders[member.index] = std::min(leaders[member.index], leaders[i]);
      is_suspect[member.index] = false;
    }
    // The rest of a true cluster would search it all again.
    if (size == 1 && std::ssize(found) > 4 * (kFew + 1))
      for (const Neighbor& member : found.first(found.size() / 4)) is_suspect[member.index] = false;
  }
  for (Index i = 0; i < n; ++i) leaders[i] = leaders[std::min(leaders[i], i)];
  return leaders;
}

}  // namespace rbfnet::interpolate
