// Where the rows are, and how the error grows away from them.
#pragma once

#include "train/spread/spread.hpp"

namespace rbfnet::train {

// Up to `count` means of several distinct rows each, so that a saved model holds none of the rows.
// Distances between them weigh each feature by how much the model depends on it.
model::Units place_anchors(const model::Model& model, const data::Samples& rows, Index count,
                           Executor& executor);

// Sets the radius, and each output's growth beyond it.
void fit_gaps(model::Uncertainty& uncertainty, const model::Model& model, const data::Samples& rows,
              const Gaps& gaps, Executor& executor);

}  // namespace rbfnet::train
