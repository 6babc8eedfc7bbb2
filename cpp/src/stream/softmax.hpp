// Streamed classification, which is approximate: earlier rows count by the expansion in log_loss.hpp.
#pragma once

#include "stream/learner.hpp"

namespace rbfnet::stream {

// `total` is expanded about the coefficients `center`.
Learner::Pointer softmax_learner(Problem problem, Statistics total, Matrix<double> center);
// For a classifier whose `center` was fitted on `total_weight` of rows like `sample`.
Learner::Pointer softmax_learner(Problem problem, Matrix<double> center, const data::Samples& sample,
                                 double total_weight, Executor& executor);

}  // namespace rbfnet::stream
