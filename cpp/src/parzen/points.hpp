// Weighted points with values, and the ways to pool them into fewer: the units of a Parzen network.
#pragma once

#include <span>
#include <vector>

#include "runtime/random.hpp"
#include "runtime/table.hpp"

namespace rbfnet::parzen {

struct Points {
  Matrix<double> X, values;
  std::vector<double> weights;

  Index size() const { return X.rows(); }
  Points select(std::span<const Index> positions) const;
};

// The group of each point. Groups are numbered from 0, and none is empty.
using Grouping = std::vector<Index>;

Grouping singletons(Index n_points);

// Each group's mean position, mean values and total weight.
Points pool(const Points& points, const Grouping& groups);

// Groups the points that share a position, and with `by_values` their values too. The groups are in sorted
// order, whatever the order of the points.
Grouping group_copies(const Points& points, bool by_values);

// Up to `count` clusters by k-means. With `by_class`, the values mark classes, which no cluster mixes.
Grouping group_clusters(const Points& points, Index count, bool by_class, Random random, Executor& executor);

}  // namespace rbfnet::parzen
