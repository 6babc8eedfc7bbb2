// Ridge regression on the features, which on a handful of rows is often all that can be learned.
#pragma once

#include <optional>

#include "train/readout.hpp"

namespace rbfnet {

struct LinearRival {
  Readout readout;  // a linear tail, and zeros for the units
  RidgeScore score;
};

// The regression, if the options leave the choice open and `n_units` with this score are not clearly better.
std::optional<LinearRival> better_linear_fit(const RidgeScore& score, Index n_units, const Samples& samples,
                                             const FitOptions& options, Executor& executor);

}  // namespace rbfnet
