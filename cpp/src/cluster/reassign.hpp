// The assignment step of Lloyd's algorithm, with far less than the dense work.
#pragma once

#include "cluster/partition.hpp"

namespace rbfnet::cluster {

// Gives each row to its nearest centre, after each centre has moved by at most its `drift`.
void reassign(const Rows& data, const Matrix<double>& centers, std::span<const float> drift,
              Partition& partition, Executor& executor);

}  // namespace rbfnet::cluster
