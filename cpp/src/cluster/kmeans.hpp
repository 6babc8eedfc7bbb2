// k-means, in batch and in one pass.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/table.hpp"

namespace rbfnet::cluster {

struct KMeansOptions {
  Index n_clusters = 0;
  Index max_iter = 300;  // with 0, rows are only assigned to the starting centres
  double tol = 1e-4;     // stops when the centres' squared moves sum to this times the mean variance, or less
  std::uint64_t seed = 0;
  Matrix<double> init = {};              // empty means k-means++
  std::span<const double> weights = {};  // empty means 1; a row of weight 0 gets a label but has no influence
  Index n_init = 1;                      // the starts, of which the one with the least inertia is kept
};

// There are fewer centres than asked only if there are fewer distinct rows of positive weight.
struct Clustering {
  Matrix<double> centers;            // rounded to the precision of X
  std::vector<std::int32_t> labels;  // each row's nearest centre, the first on ties
  std::vector<double> counts;        // each cluster's summed weight
  double inertia = 0;                // Σ weight × squared distance
  Index n_iter = 0;
};

// Lloyd's algorithm. Both functions check X and the options.
Clustering kmeans(const Table& X, const KMeansOptions& options, Executor& executor);

// One pass over the rows in random order, in which the nearest centre becomes the mean of the rows it has
// won.
Clustering online_kmeans(const Table& X, const KMeansOptions& options, Executor& executor);

}  // namespace rbfnet::cluster
