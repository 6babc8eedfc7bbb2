// Centres that follow the rows, without looking at the targets.
#pragma once

#include "runtime/executor.hpp"
#include "runtime/random.hpp"
#include "train/options.hpp"

namespace rbfnet::train {

// Up to `count` distinct centres for the rows X, which lie at `coordinates` in the metric that matters.
// The greedy rule starts from k-means.
Matrix<double> place_centers(const Matrix<double>& X, const Matrix<double>& coordinates,
                             std::span<const double> weights, CenterRule rule, Index count, Index max_iter,
                             Random& random, Executor& executor);

// The positions of up to `count` rows that differ from each other, drawn at random.
std::vector<Index> distinct_rows(const Matrix<double>& X, Index count, Random& random);

}  // namespace rbfnet::train
