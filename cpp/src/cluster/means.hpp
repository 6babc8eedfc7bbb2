// The weighted mean of each cluster, kept up to date as rows move.
#pragma once

#include "cluster/partition.hpp"

namespace rbfnet::cluster {

class Means {
 public:
  Means(const Rows& data, const Partition& partition, Executor& executor);

  // Follows the partition's last regrouping.
  void update();

  const Matrix<double>& points() const { return points_; }  // arbitrary where the count is 0
  const std::vector<double>& counts() const { return counts_; }

 private:
  bool adjust(Index label);
  void recompute_stale();

  const Rows& data_;
  const Partition& partition_;
  Executor& executor_;
  Matrix<double> points_;
  std::vector<double> counts_;
  std::vector<double> wear_;  // how much each mean was adjusted since it was summed; infinite if it is stale
};

}  // namespace rbfnet::cluster
