// Points sorted into a binary tree, quadtree or octree that is as deep as they are dense.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "kernels/scatter_kernels.hpp"
#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::multipole {

using Point = std::array<double, kMaxAxes>;

// The root that the sources share with any targets. Its descendant on level kOuterLevels just holds the
// sources, and the levels above are for targets outside them. Every centre below it is exact in float64.
struct Root {
  static constexpr int kOuterLevels = 20, kLevels = kOuterLevels + 42;

  explicit Root(View<const double> sources);

  double half(int level) const { return std::ldexp(top_half, -level); }  // of a cube's side
  bool holds(View<const double> points, Index row) const;

  int n_axes;
  Point center{};
  double top_half;
};

struct Cube {
  Point center;
  Range points;    // in the tree's order
  Range children;  // those that hold points
};

class CubeTree {
 public:
  // Of those rows of `points` that the root holds.
  CubeTree(View<const double> points, const Root& root, Executor& executor);

  Index size() const { return std::ssize(order_); }
  // The row that each point came from, and a column for each point, in an order that keeps cubes together.
  std::span<const Index> order() const { return order_; }
  View<const double> points() const { return points_; }
  View<const double> points(const Cube& cube) const {
    return points().col_range(cube.points.begin, cube.points.size());
  }

  // Level by level, so that the root is first.
  std::span<const Cube> cubes() const { return cubes_; }
  Range level(int level) const {
    return level + 1 < std::ssize(firsts_) ? Range{firsts_[level], firsts_[level + 1]} : Range{};
  }

 private:
  std::vector<Index> order_;
  Matrix<double> points_;
  std::vector<Cube> cubes_;
  std::vector<Index> firsts_;  // of each level
};

}  // namespace rbfnet::multipole
