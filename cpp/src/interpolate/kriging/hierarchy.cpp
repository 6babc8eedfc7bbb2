#include "interpolate/kriging/hierarchy.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/table.hpp"

namespace rbfnet::interpolate {
namespace {

using neighbors::Neighbor;

// Each round sweeps through space and takes the sites that are at least some radius from all taken so far,
// and then the radius shrinks. The last few sites around a taken one go together, since left to their own
// scales they would be scattered over many thin rounds.
std::vector<Index> coarse_to_fine(const Sites& sites, std::span<const Index> first) {
  constexpr Index kLastFew = 3;
  const double shrink = std::pow(4, 2.0 / std::min<Index>(sites.n_axes(), 3));  // of the squared radius
  struct State {
    double square =
        HUGE_VAL;     // to the nearest taken site, if that was within a round's radius; −1 once taken
    Index owner = 0;  // that site
  };
  std::vector<State> states(sites.size());
  std::vector<Index> order, left(sites.search.order().begin(), sites.search.order().end());
  std::vector<Neighbor> found;
  CancellationPoll poll;
  const auto take = [&](Index row, double square) {
    order.push_back(row);
    states[row].square = -1;
    if (square == 0) return;
    sites.search.find_within(sites.points.row(row), square, found);
    for (const Neighbor& other : found)
      if (other.square < states[other.index].square) states[other.index] = {other.square, row};
    poll(64 * sites.n_axes() + 4 * std::ssize(found));
  };
  for (const Index row : first) take(row, HUGE_VAL);
  if (first.empty()) take(left.front(), HUGE_VAL);

  std::vector<std::int32_t> n_owned(sites.size());
  while (true) {
    std::erase_if(left, [&](Index row) { return states[row].square < 0; });
    if (left.empty()) return order;
    double square = 0;
    for (const Index row : left)
      square = std::max(square, states[row].square), n_owned[states[row].owner] = 0;
    for (const Index row : left) ++n_owned[states[row].owner];
    std::vector<char> is_among_last(left.size());
    for (std::size_t i = 0; i < left.size(); ++i)
      is_among_last[i] = n_owned[states[left[i]].owner] <= kLastFew;
    square /= shrink;
    for (std::size_t i = 0; i < left.size(); ++i, poll())
      if (is_among_last[i] || states[left[i]].square >= square) take(left[i], is_among_last[i] ? 0 : square);
  }
}

}  // namespace

Hierarchy::Hierarchy(const Sites& sites, std::span<const Index> first, Executor& executor)
    : rows_(coarse_to_fine(sites, first)), points_(Table(sites.points).gather(rows_)) {
  for (Index count = size(); trees_.empty() || count >= 16; count /= 2)
    trees_.emplace_back(Matrix<double>(points_.view().row_range(0, count)), executor);
}

std::span<Neighbor> Hierarchy::find(std::span<const double> query, std::span<Neighbor> nearest,
                                    const neighbors::Filter& filter) const {
  std::size_t tree = 0;
  while (tree + 1 < trees_.size() && size() >> (tree + 1) >= filter.end) ++tree;
  return trees_[tree].find(query, nearest, filter);
}

std::vector<Index> Hierarchy::surround(std::span<const double> query, Index n_near, double beyond,
                                       double power) const {
  constexpr double kMostGrowth = 1e7;
  const Index n_far = std::min<Index>(2 * points_.cols() + 2, 8);
  std::vector<Neighbor> slots(std::max(n_near, n_far));
  std::vector<Index> rows;
  const auto append = [&](Index count, neighbors::Filter filter) {
    const std::span found = find(query, std::span(slots).first(count), filter);
    for (const Neighbor& neighbor : found) rows.push_back(rows_[neighbor.index]);
    return found.empty() ? 0 : found.back().square;
  };
  const double near_square = append(n_near, {.beyond = beyond});
  const double within = power > 0 ? near_square * std::pow(kMostGrowth, 2 / power) : HUGE_VAL;
  for (Index end = size() / 4; end >= n_far; end /= 4) append(n_far, {end, beyond, within});
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

}  // namespace rbfnet::interpolate
