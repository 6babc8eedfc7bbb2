// The choice among the mean, a plane, an exact Gaussian process and a network, by one rule on the same folds.
#pragma once

#include "train/fit.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

// Going from the cheapest candidate to the dearest, each has to beat the leader clearly. The last leader is
// fitted to all rows.
Fit select_model(Study& study);

}  // namespace rbfnet::train
