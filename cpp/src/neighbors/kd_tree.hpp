// Exact nearest neighbours in Euclidean distance, by a k-d tree.
#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::neighbors {

struct Neighbor {
  Index index;
  double square;  // of the distance

  friend bool operator<(const Neighbor& a, const Neighbor& b) {
    return a.square == b.square ? a.index < b.index : a.square < b.square;
  }
};

// Which points a search may return.
struct Filter {
  Index end = std::numeric_limits<Index>::max();  // those with a lower index,
  double beyond = -1, within = HUGE_VAL;          // whose squared distance is above the one and not the other
};

class NeighborSearch {
 public:
  // Keeps its own copy of the points, which must be finite, and at least one.
  NeighborSearch(const Matrix<double>& points, Executor& executor);

  // Fills `nearest`, nearest first and ties by index, and returns the part that there were points for.
  // The query must be finite. Allocates nothing, and may run on many threads at once.
  std::span<Neighbor> find(std::span<const double> query, std::span<Neighbor> nearest,
                           const Filter& filter = {}) const;
  // The same among the points that do not coincide with the query.
  std::span<Neighbor> find_apart(std::span<const double> query, std::span<Neighbor> nearest) const {
    return find(query, nearest, {.beyond = 0});
  }

  // found ← every point nearer than √square, in no order.
  void find_within(std::span<const double> query, double square, std::vector<Neighbor>& found) const;

  // Every point's index, in an order that keeps near points together.
  std::span<const Index> order() const { return indices_; }

  // Such an order for the rows of `queries`. Searches that follow it find their branches and memory warm.
  std::vector<Index> order(const Matrix<double>& queries, Executor& executor) const;

  // A guess at the cost of one search, for the Executor.
  double work(Index n_neighbors) const;

 private:
  static constexpr Index kLeafSize = 16;

  // Nodes are numbered depth first, so that the tree needs no links.
  struct Node {
    Index id, first_leaf, n_leaves;

    // In arithmetic, as no branch predictor knows the way down.
    Node child(bool is_right) const {
      const Index half = n_leaves >> 1, mask = -Index(is_right);
      return {id + 1 + (mask & (2 * half - 1)), first_leaf + (mask & half), half + (mask & n_leaves & 1)};
    }
    Node left() const { return child(false); }
    Node right() const { return child(true); }
  };
  // The left child lies at or below `coordinate`, and the right child at or above.
  struct Plane {
    Index feature;
    double coordinate;
  };
  template <Index kFeatures>
  class Query;

  Node root() const { return {0, 0, leaves_.rows()}; }
  void fill_leaf(const Node& node, const Matrix<double>& points);
  void enclose_children(const Node& node);

  Index n_points_, n_features_;
  Matrix<double> leaves_;       // a row for each leaf: features × kLeafSize
  std::vector<Index> indices_;  // of the points in the leaves
  Matrix<double> boxes_;        // a row for each node: its points' least coordinates, then their greatest
  std::vector<Plane> planes_;   // of each node but the leaves
  std::vector<Index> least_indices_;  // in each node, so that a search need not visit every duplicate
};

}  // namespace rbfnet::neighbors
