// Greedy k-means++: each seed is the best of a few rows drawn in proportion to weight × squared distance
// from the seeds so far.
#pragma once

#include <vector>

#include "cluster/rows.hpp"
#include "runtime/random.hpp"

namespace rbfnet::cluster {

// Both return distinct rows of positive weight: `count` of them, or as many as there are.
std::vector<Index> choose_seeds(const Rows& data, Index count, Random& random, Executor& executor);

// `distances` holds each row's squared distance from the centres that exist already.
std::vector<Index> choose_more_seeds(const Rows& data, std::vector<double> distances, Index count,
                                     Random& random, Executor& executor);

}  // namespace rbfnet::cluster
