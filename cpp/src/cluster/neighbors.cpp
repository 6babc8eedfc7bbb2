#include "cluster/neighbors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/host.hpp"

namespace rbfnet {
namespace {

constexpr Neighbor kNobody{std::numeric_limits<Index>::max(), HUGE_VAL};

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

void split(std::span<Entry> entries, Index n_left, const Matrix<double>& points) {
  const Index feature = widest_feature(entries, points);
  for (auto& [coordinate, index] : entries) coordinate = points(index, feature);
  std::nth_element(entries.begin(), entries.begin() + n_left, entries.end());
}

// The best candidates so far: in order while they are few, and otherwise in a heap.
class Shortlist {
 public:
  explicit Shortlist(std::span<Neighbor> slots) : slots_(slots) {}

  bool admits(const Neighbor& candidate) const { return candidate < worst_; }
  double reach() const { return worst_.square; }

  void add(const Neighbor& candidate) {
    const bool was_full = count_ == slots_.size();
    count_ += !was_full;
    if (is_heap()) {
      if (was_full) std::ranges::pop_heap(slots_, std::less());
      slots_[count_ - 1] = candidate;
      std::ranges::push_heap(slots_.first(count_), std::less());
    } else {
      std::size_t place = count_ - 1;
      for (; place > 0 && candidate < slots_[place - 1]; --place) slots_[place] = slots_[place - 1];
      slots_[place] = candidate;
    }
    if (count_ == slots_.size()) worst_ = is_heap() ? slots_.front() : slots_.back();
  }

  std::span<Neighbor> sorted() {
    if (is_heap()) std::ranges::sort(slots_.first(count_), std::less());
    return slots_.first(count_);
  }

 private:
  bool is_heap() const { return slots_.size() > 200; }

  std::span<Neighbor> slots_;
  std::size_t count_ = 0;
  Neighbor worst_ = kNobody;
};

}  // namespace

class NeighborSearch::Query {
 public:
  Query(const NeighborSearch& tree, const double* point, std::span<Neighbor> slots, double least_square)
      : tree_(tree), point_(point), least_square_(least_square), best_(slots) {
    if (!slots.empty()) visit(tree.root());
  }

  std::span<Neighbor> result() { return best_.sorted(); }

 private:
  void visit(const Node& node) {
    if (node.n_leaves == 1) return scan(node.first_leaf);
    const Node children[] = {node.left(), node.right()};
    const Neighbor bounds[] = {bound(children[0]), bound(children[1])};
    const bool nearer = bounds[1] < bounds[0];
    if (best_.admits(bounds[nearer])) visit(children[nearer]);
    if (best_.admits(bounds[!nearer])) visit(children[!nearer]);
  }

  // No point of the node comes before this. It sums in the order of `scan`, so that holds after rounding too.
  Neighbor bound(const Node& node) const {
    const double *low = tree_.boxes_.row(node.id).data(), *high = low + tree_.n_features_;
    double square = 0;
    for (Index j = 0; j < tree_.n_features_; ++j) {
      const double gap = std::min(std::max(point_[j], low[j]), high[j]) - point_[j];
      square += gap * gap;
    }
    return {tree_.least_indices_[node.id], square};
  }

  void scan(Index leaf) {
    double squares[kLeafSize] = {};
    const double* coordinates = tree_.leaves_.row(leaf).data();
    for (Index j = 0; j < tree_.n_features_; ++j, coordinates += kLeafSize)
      for (Index i = 0; i < kLeafSize; ++i) {
        const double gap = coordinates[i] - point_[j];
        squares[i] += gap * gap;
      }
    // Sifted without branches first, since most fail and no predictor knows which.
    Index hopefuls[kLeafSize], n_hopefuls = 0;
    for (Index i = 0; i < kLeafSize; ++i) hopefuls[n_hopefuls] = i, n_hopefuls += squares[i] <= best_.reach();
    for (const Index i : std::span(hopefuls, n_hopefuls)) {
      const Neighbor candidate{tree_.indices_[leaf * kLeafSize + i], squares[i]};
      if (best_.admits(candidate) && candidate.square >= least_square_) best_.add(candidate);
    }
  }

  const NeighborSearch& tree_;
  const double* point_;
  double least_square_;
  Shortlist best_;
};

NeighborSearch::NeighborSearch(const Matrix<double>& points, Executor& executor)
    : n_points_(points.rows()), n_features_(points.cols()) {
  require_memory(n_points_ * (10.0 * n_features_ + 28), "the neighbour search", "use fewer points");
  const Index n_leaves = ceil_div(n_points_, kLeafSize);
  leaves_ = Matrix<double>(n_leaves, n_features_ * kLeafSize, HUGE_VAL);
  indices_.resize(n_leaves * kLeafSize, kNobody.index);
  boxes_ = Matrix<double>(2 * n_leaves - 1, 2 * n_features_);
  least_indices_.resize(boxes_.rows());

  std::vector<Entry> entries(n_points_);
  for (Index i = 0; i < n_points_; ++i) entries[i].second = i;
  std::vector<Node> nodes{root()};  // level by level
  for (Index begin = 0, end = 1; begin < end; begin = end, end = std::ssize(nodes)) {
    executor.for_each_range(end - begin, 400.0 * n_points_ / (end - begin), [&](Index first, Index count) {
      for (const Node& node : std::span(nodes).subspan(begin + first, count)) {
        const Index start = node.first_leaf * kLeafSize;
        const std::span own(&entries[start], std::min(node.n_leaves * kLeafSize, n_points_ - start));
        if (node.n_leaves > 1) {
          split(own, node.left().n_leaves * kLeafSize, points);
        } else {
          std::ranges::transform(own, &indices_[start], &Entry::second);
          fill_leaf(node, points);
        }
      }
    });
    for (Index i = begin; i < end; ++i)
      if (const Node node = nodes[i]; node.n_leaves > 1)
        nodes.insert(nodes.end(), {node.left(), node.right()});
    executor.checkpoint();
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node)
    if (node->n_leaves > 1) enclose_children(*node);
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

void NeighborSearch::find(std::span<const double> query, std::span<Neighbor> nearest) const {
  Query(*this, query.data(), nearest, 0).result();
}

std::span<Neighbor> NeighborSearch::find_apart(std::span<const double> query,
                                               std::span<Neighbor> nearest) const {
  return Query(*this, query.data(), nearest, std::numeric_limits<double>::min()).result();
}

// Each feature about doubles the points that a search looks at, until it looks at all.
double NeighborSearch::work(Index n_neighbors) const {
  const double seen = std::min<double>(n_points_, (n_neighbors + kLeafSize) * std::exp2(n_features_));
  return seen * (16.0 * n_features_ + 32) + 1000.0 * n_neighbors;
}

}  // namespace rbfnet
