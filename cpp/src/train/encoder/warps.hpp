// Warps that take skew, long tails and far codes out of features, without looking at the targets.
#pragma once

#include "data/encoder.hpp"

namespace rbfnet::train {

using Warps = std::vector<std::optional<data::Warp>>;

// For each of the first `count` columns, the warp that makes it most nearly normal (Johnson's SU family), if
// that gains much. It is empty if none does.
Warps normalizing_warps(const Matrix<double>& X, Index count, Executor& executor);

}  // namespace rbfnet::train
