// Orthogonal least squares: centres picked one by one from the rows, each removing the most residual.
#pragma once

#include "train/study.hpp"

namespace rbfnet::train {

// Up to `count` centres, in the order picked, for units with the shared metric of `shape`.
Matrix<double> greedy_centers(model::Units shape, Index count, Study& study);

}  // namespace rbfnet::train
