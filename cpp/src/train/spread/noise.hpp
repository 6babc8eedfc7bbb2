// The noise, and how it varies with the prediction and with the place.
#pragma once

#include "train/spread/spread.hpp"

namespace rbfnet::train {

// Scales the noise and the signal of `outputs` to the residuals, and chooses the anchors' width.
model::Uncertainty fit_noise(model::Units anchors, std::vector<model::Spread> outputs,
                             const HeldOut& held_out, Executor& executor);

}  // namespace rbfnet::train
