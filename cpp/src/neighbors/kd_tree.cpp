#include "neighbors/kd_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "neighbors/shortlist.hpp"
#include "runtime/host.hpp"

namespace rbfnet::neighbors {
namespace {

using Entry = std::pair<double, Index>;  // a coordinate, and whose it is

// The feature along which some evenly spaced entries spread furthest.
Index widest_feature(std::span<const Entry> entries, const Matrix<double>& points) {
  constexpr std::size_t kSampleSize = 32;
  Index widest = 0;
  double most = 0;
  for (Index feature = 0; feature < points.cols(); ++feature) {
    double low = HUGE_VAL, high = -HUGE_VAL;
    for (std::size_t i = 0; i < entries.size(); i += entries.size() / kSampleSize + 1) {
      const double coordinate = points(entries[i].second, feature);
      low = std::min(low, coordinate), high = std::max(high, coordinate);
    }
    if (high - low > most) most = high - low, widest = feature;
  }
  return widest;
}

// Returns the feature that it split along.
Index split(std::span<Entry> entries, Index n_left, const Matrix<double>& points) {
  const Index feature = widest_feature(entries, points);
  for (auto& [coordinate, index] : entries) coordinate = points(index, feature);
  std::nth_element(entries.begin(), entries.begin() + n_left, entries.end());
  return feature;
}

}  // namespace

// `kFeatures` is the number of features, or 0 if only the tree knows it.
template <Index kFeatures>
class NeighborSearch::Query {
 public:
  Query(const NeighborSearch& tree, const double* point, std::span<Neighbor> slots, Filter filter)
      : tree_(tree), point_(point), filter_(filter), best_(slots, filter.within) {}

  // Planes lead to a first leaf, and rule out most of what lies beside the way, for less than boxes cost.
  std::span<Neighbor> run() {
    Node path[64], node = tree_.root();
    double gaps[64];
    int depth = 0;
    for (; node.n_leaves > 1; ++depth) {
      const Plane& plane = tree_.planes_[node.id];
      path[depth] = node, gaps[depth] = point_[plane.feature] - plane.coordinate;
      node = node.child(gaps[depth] > 0);
    }
    scan(node.first_leaf);
    while (depth-- > 0)
      if (gaps[depth] * gaps[depth] <= best_.reach())
        if (const Node other = path[depth].child(gaps[depth] <= 0); best_.admits(bound(other))) visit(other);
    return best_.sorted();
  }

  void collect(Node node, double square, std::vector<Neighbor>& found) const {
    while (node.n_leaves > 1) {
      const Plane& plane = tree_.planes_[node.id];
      const double gap = point_[plane.feature] - plane.coordinate;
      if (gap * gap < square)
        if (const Node other = node.child(gap <= 0); bound(other).square < square)
          collect(other, square, found);
      node = node.child(gap > 0);
    }
    double squares[kLeafSize] = {};
    const std::span indices = measure(node.first_leaf, squares);
    for (std::size_t i = 0; i < indices.size(); ++i)
      if (squares[i] < square) found.push_back({indices[i], squares[i]});
  }

 private:
  Index n_features() const { return kFeatures > 0 ? kFeatures : tree_.n_features_; }

  void visit(Node node) {
    while (node.n_leaves > 1) {
      const Neighbor bounds[] = {bound(node.left()), bound(node.right())};
      const bool nearer = bounds[1] < bounds[0];
      if (!best_.admits(bounds[nearer])) return;
      if (best_.admits(bounds[!nearer])) {
        visit(node.child(nearer));
        if (!best_.admits(bounds[!nearer])) return;
        node = node.child(!nearer);
      } else {
        node = node.child(nearer);
      }
    }
    scan(node.first_leaf);
  }

  // No point of the node comes before this. It sums in the order of `scan`, so that holds after rounding too.
  Neighbor bound(const Node& node) const {
    const double *low = tree_.boxes_.row(node.id).data(), *high = low + n_features();
    double square = 0;
    for (Index j = 0; j < n_features(); ++j) {
      const double x = point_[j], above = x > low[j] ? x : low[j],
                   gap = (above < high[j] ? above : high[j]) - x;
      square += gap * gap;
    }
    const Index least = tree_.least_indices_[node.id];
    return least < filter_.end ? Neighbor{least, square} : Shortlist::kNone;
  }

  // Returns the indices of the leaf's points.
  std::span<const Index> measure(Index leaf, double (&squares)[kLeafSize]) const {
    const double* coordinates = tree_.leaves_.row(leaf).data();
    for (Index j = 0; j < n_features(); ++j, coordinates += kLeafSize)
      for (Index i = 0; i < kLeafSize; ++i) {
        const double gap = coordinates[i] - point_[j];
        squares[i] += gap * gap;
      }
    const Index start = leaf * kLeafSize;
    return {&tree_.indices_[start], std::size_t(std::min(kLeafSize, tree_.n_points_ - start))};
  }

  void scan(Index leaf) {
    double squares[kLeafSize] = {};
    std::span indices = measure(leaf, squares);
    if (indices.back() >= filter_.end)
      indices = indices.first(std::ranges::count_if(indices, [&](Index i) { return i < filter_.end; }));
    best_.offer(squares, indices, filter_.beyond);
  }

  const NeighborSearch& tree_;
  const double* point_;
  Filter filter_;
  Shortlist best_;
};

NeighborSearch::NeighborSearch(const Matrix<double>& points, Executor& executor)
    : n_points_(points.rows()), n_features_(points.cols()) {
  require_memory(n_points_ * (10.0 * n_features_ + 32), "the neighbour search", "use fewer points");
  const Index n_leaves = ceil_div(n_points_, kLeafSize);
  leaves_ = Matrix<double>(n_leaves, n_features_ * kLeafSize);
  indices_.resize(n_points_);
  boxes_ = Matrix<double>(2 * n_leaves - 1, 2 * n_features_);
  planes_.resize(boxes_.rows());
  least_indices_.resize(boxes_.rows());

  std::vector<Entry> entries(n_points_);
  for (Index i = 0; i < n_points_; ++i) entries[i].second = i;
  const auto entries_of = [&](const Node& node) {
    const Index start = node.first_leaf * kLeafSize;
    return std::span(&entries[start], std::min(node.n_leaves * kLeafSize, n_points_ - start));
  };
  const auto divide = [&](const Node& node) {
    const Index n_left = node.left().n_leaves * kLeafSize, feature = split(entries_of(node), n_left, points);
    planes_[node.id] = {feature, entries_of(node)[n_left].first};
  };
  const std::function<void(const Node&)> build = [&](const Node& node) {
    if (node.n_leaves > 1)
      return divide(node), build(node.left()), build(node.right()), enclose_children(node);
    const std::span own(&indices_[node.first_leaf * kLeafSize], entries_of(node).size());
    std::ranges::transform(entries_of(node), own.begin(), &Entry::second);
    std::ranges::sort(own);  // so that a filter keeps a prefix
    fill_leaf(node, points);
  };
  // Level by level, until a node's points fit in the cache and one task builds all of it.
  constexpr Index kCachedLeaves = 256;
  std::vector<Node> nodes{root()};
  for (Index begin = 0, end = 1; begin < end; begin = end, end = std::ssize(nodes)) {
    executor.for_each(end - begin, 400.0 * n_points_, [&](Index i) {
      const Node& node = nodes[begin + i];
      node.n_leaves > kCachedLeaves ? divide(node) : build(node);
    });
    for (Index i = begin; i < end; ++i)
      if (const Node node = nodes[i]; node.n_leaves > kCachedLeaves)
        nodes.insert(nodes.end(), {node.left(), node.right()});
    executor.checkpoint();
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node)
    if (node->n_leaves > kCachedLeaves) enclose_children(*node);
}

void NeighborSearch::fill_leaf(const Node& node, const Matrix<double>& points) {
  const Index start = node.first_leaf * kLeafSize;
  const std::span own = order().subspan(start, std::min(kLeafSize, n_points_ - start));
  least_indices_[node.id] = std::ranges::min(own);
  for (Index j = 0; j < n_features_; ++j) {
    const std::span coordinates(&leaves_(node.first_leaf, j * kLeafSize), own.size());
    std::ranges::transform(own, coordinates.begin(), [&](Index i) { return points(i, j); });
    boxes_(node.id, j) = std::ranges::min(coordinates);
    boxes_(node.id, n_features_ + j) = std::ranges::max(coordinates);
  }
}

void NeighborSearch::enclose_children(const Node& node) {
  const Index left = node.left().id, right = node.right().id;
  least_indices_[node.id] = std::min(least_indices_[left], least_indices_[right]);
  for (Index low = 0, high = n_features_; low < n_features_; ++low, ++high) {
    boxes_(node.id, low) = std::min(boxes_(left, low), boxes_(right, low));
    boxes_(node.id, high) = std::max(boxes_(left, high), boxes_(right, high));
  }
}

std::span<Neighbor> NeighborSearch::find(std::span<const double> query, std::span<Neighbor> nearest,
                                         const Filter& filter) const {
  if (nearest.empty()) return nearest;
  switch (n_features_) {
    case 2: return Query<2>(*this, query.data(), nearest, filter).run();
    case 3: return Query<3>(*this, query.data(), nearest, filter).run();
    default: return Query<0>(*this, query.data(), nearest, filter).run();
  }
}

void NeighborSearch::find_within(std::span<const double> query, double square,
                                 std::vector<Neighbor>& found) const {
  found.clear();
  Query<0>(*this, query.data(), {}, {}).collect(root(), square, found);
}

// A counting sort by the node that each query reaches, at a depth with fewer nodes than there are queries.
std::vector<Index> NeighborSearch::order(const Matrix<double>& queries, Executor& executor) const {
  constexpr Index kAbreast = 16;  // descents that hide each other's latency
  const Index n = queries.rows();
  const int depth = std::bit_width(std::uint64_t(std::min(leaves_.rows(), n / 4 + 1))) - 1;
  std::vector<Index> cells(n), starts((Index{1} << depth) + 1), order(n);
  executor.for_each_range(ceil_div(n, kAbreast), 100.0 * kAbreast * depth, [&](Index first, Index count) {
    for (Index row = first * kAbreast; row < (first + count) * kAbreast; row += kAbreast) {
      Node nodes[kAbreast];
      std::ranges::fill(nodes, root());
      for (int level = 0; level < depth; ++level)
        for (Index i = 0; i < std::min(kAbreast, n - row); ++i) {
          const Plane& plane = planes_[nodes[i].id];
          const bool is_right = queries(row + i, plane.feature) > plane.coordinate;
          nodes[i] = nodes[i].child(is_right);
          cells[row + i] = 2 * cells[row + i] + is_right;
        }
    }
  });
  for (const Index cell : cells) ++starts[cell + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index row = 0; row < n; ++row) order[starts[cells[row]]++] = row;
  return order;
}

// Each feature about doubles the points that a search looks at, until it looks at all.
double NeighborSearch::work(Index n_neighbors) const {
  const double seen = std::min<double>(n_points_, (n_neighbors + kLeafSize) * std::exp2(n_features_));
  return seen * (16.0 * n_features_ + 32) + 1000.0 * n_neighbors;
}

}  // namespace rbfnet::neighbors
