// Training variant 3: the search for the params that validates best, and its training on all rows.
#pragma once

#include "train/layer_choice.hpp"

namespace rbfnet::train {

// Whether the options leave anything to learn, and there are rows enough to learn it from.
bool calls_for_supervision(const Study& study);

LayerChoice supervise(Study& study);

}  // namespace rbfnet::train
