// Ridge regression on the features, often all that can be learned from few rows, or few for the features.
#pragma once

#include <optional>

#include "train/readout/readout.hpp"

namespace rbfnet::train {

struct LinearRival {
  model::Readout readout;  // a linear tail, and zeros for the units
  lstsq::RidgeScore score;
};

// The regression, if the options leave the choice open and `n_units` are not clearly better with their
// `error`, which is measured as RidgeScore::loo_error is.
std::optional<LinearRival> better_linear_fit(double error, Index n_units, const data::Samples& samples,
                                             const FitOptions& options, Executor& executor);

}  // namespace rbfnet::train
