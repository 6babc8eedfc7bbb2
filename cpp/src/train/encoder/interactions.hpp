// How the levels of a category change the effects of the other columns: a low-rank model of random slopes.
#pragma once

#include "train/encoder/additive.hpp"

namespace rbfnet::train {

// For each column, the few directions in which its levels' slopes differ by more than chance explains.
std::vector<std::vector<Effect>> level_interactions(const BinnedTable& table, const AdditiveModel& additive,
                                                    Executor& executor);

}  // namespace rbfnet::train
