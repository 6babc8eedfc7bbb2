// The ways to begin a stream, each of which chooses its learner.
#pragma once

#include "stream/stream.hpp"
#include "train/fit.hpp"

namespace rbfnet::stream {

// After a fit. `samples` and `options` are those of the fit, whose sums are moved out.
Stream start(train::Fit& fit, const data::Samples& samples, const train::FitOptions& options,
             Executor& executor);

// After an exact Gaussian process, whose fit makes no sums since they would cost more than it does.
Stream start_after_process(const model::Model& model, double nugget, const data::Samples& samples,
                           Executor& executor);

// From the parts that a file holds. Without a `center`, a classifier is expanded about `model`.
Stream resume(const model::Model& model, const Settings& settings, std::vector<double> target_origin,
              Statistics total, Matrix<double> center, Executor& executor);

// On the same hidden layer and no rows: for the same regression, or for classes.
Stream restart(const Problem& problem, bool with_r_factor);
Stream restart_for_classes(const Problem& problem, Index n_classes, Executor& executor);

}  // namespace rbfnet::stream
