#include "multipole/cube_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rbfnet::multipole {
namespace {

constexpr Index kLeafSize = 32;
constexpr int kOctants = 1 << kMaxAxes;

struct Entry {
  Point point;
  Index row;
};

using Counts = std::array<Index, kOctants>;

// An absent axis is 0 throughout, and so never above the centre.
int octant(const Point& point, const Point& center) {
  return (point[0] > center[0]) + 2 * (point[1] > center[1]) + 4 * (point[2] > center[2]);
}

struct Bounds {
  Point low{HUGE_VAL, HUGE_VAL, HUGE_VAL}, high{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  void add(const Point& point) {
    for (int f = 0; f < kMaxAxes; ++f)
      low[f] = std::min(low[f], point[f]), high[f] = std::max(high[f], point[f]);
  }
};

Point point_of(View<const double> points, Index row) {
  Point point{};
  for (Index f = 0; f < points.cols; ++f) point[f] = points(row, f);
  return point;
}

// A counting sort by octant.
Counts partition(std::span<Entry> entries, Entry* spare, const Point& center) {
  Counts counts{}, next;
  for (const Entry& entry : entries) ++counts[octant(entry.point, center)];
  std::exclusive_scan(counts.begin(), counts.end(), next.begin(), Index{0});
  for (const Entry& entry : entries) spare[next[octant(entry.point, center)]++] = entry;
  std::copy_n(spare, entries.size(), entries.begin());
  return counts;
}

}  // namespace

Root::Root(View<const double> sources) : n_axes(int(sources.cols)) {
  Bounds bounds;
  for (Index i = 0; i < sources.rows; ++i) bounds.add(point_of(sources, i));
  double extent = 0;
  for (int f = 0; f < n_axes; ++f) extent = std::max(extent, bounds.high[f] - bounds.low[f]);
  // The corner and the side keep 7 bits of the extent. A thin layer lies along a face, and is not cut.
  const double unit = std::ldexp(1, extent > 0 ? std::ilogb(extent) - 7 : 0);
  top_half = (std::ceil(extent / unit) + 2) * unit / 2;
  for (int f = 0; f < n_axes; ++f) center[f] = (std::ceil(bounds.low[f] / unit) - 1) * unit + top_half;
  for (int level = 0; level < kOuterLevels; ++level, top_half *= 2)
    for (int f = 0; f < n_axes; ++f) center[f] += level % 2 ? top_half : -top_half;
}

bool Root::holds(View<const double> points, Index row) const {
  for (int f = 0; f < n_axes; ++f)
    if (!(std::abs(points(row, f) - center[f]) < top_half)) return false;
  return true;
}

CubeTree::CubeTree(View<const double> points, const Root& root, Executor& executor) {
  Buffer<Entry> entries;
  entries.reserve(points.rows);
  Bounds bounds;
  for (Index i = 0; i < points.rows; ++i)
    if (root.holds(points, i)) bounds.add(entries.emplace_back(point_of(points, i), i).point);
  const Index n = std::ssize(entries);
  Buffer<Entry> spare(n);

  cubes_.push_back({root.center, {0, n}, {}});
  firsts_ = {0, 1};
  for (int level = 0; level + 1 < Root::kLevels && this->level(level).size() > 0; ++level) {
    const Range parents = this->level(level);
    std::vector<Counts> counts(parents.size());
    executor.for_each_range(parents.size(), 100.0 * n / parents.size(), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        const auto& [center, own, children] = cubes_[parents.begin + i];
        if (own.size() == n && octant(bounds.low, center) == octant(bounds.high, center))
          counts[i][octant(bounds.low, center)] = n;
        else if (own.size() > kLeafSize)
          counts[i] = partition(std::span(entries).subspan(own.begin, own.size()), &spare[own.begin], center);
      }
    });
    const double step = root.half(level + 1);
    for (Index i = 0; i < parents.size(); ++i) {
      const Cube parent = cubes_[parents.begin + i];
      const Index first_child = std::ssize(cubes_);
      for (Index o = 0, first = parent.points.begin; o < kOctants; first += counts[i][o++]) {
        if (counts[i][o] == 0) continue;
        Cube& child = cubes_.emplace_back(parent.center, Range{first, first + counts[i][o]}, Range{});
        for (int f = 0; f < root.n_axes; ++f) child.center[f] += o >> f & 1 ? step : -step;
      }
      cubes_[parents.begin + i].children = {first_child, std::ssize(cubes_)};
    }
    firsts_.push_back(std::ssize(cubes_));
    executor.checkpoint();
  }

  spare = {};
  order_.resize(n);
  points_ = Matrix<double>(root.n_axes, n);
  for (Index i = 0; i < n; ++i) {
    order_[i] = entries[i].row;
    for (int f = 0; f < root.n_axes; ++f) points_(f, i) = entries[i].point[f];
  }
}

}  // namespace rbfnet::multipole
