// Streamed regression, which is exact: the weights are those of one solve on all rows.
#pragma once

#include "stream/learner.hpp"

namespace rbfnet::stream {

Learner::Pointer least_squares_learner(Problem problem, Statistics total);

// Whether `n_rows` rows like the learner's would be too ill-conditioned for the normal equations alone.
bool needs_r_factor(const Learner& learner, Index n_rows, Executor& executor);

}  // namespace rbfnet::stream
