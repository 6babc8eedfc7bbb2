// The stream that goes on from a fit.
#pragma once

#include "stream/stream.hpp"
#include "train/fit.hpp"

namespace rbfnet::stream {

// `samples` and `options` are those of the fit, whose sums are moved out.
Stream start(train::Fit& fit, const data::Samples& samples, const train::FitOptions& options,
             Executor& executor);

}  // namespace rbfnet::stream
