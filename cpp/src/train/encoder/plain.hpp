#pragma once

#include "data/samples.hpp"

namespace rbfnet::train {

// Each column as it is, with its median for a missing cell.
data::Encoder::Pointer plain_encoder(const data::Samples& samples);

}  // namespace rbfnet::train
