// Rows that are exact copies of others, as resampling and joins leave them.
#pragma once

#include <optional>

#include "data/samples.hpp"

namespace rbfnet::data {

// A copy that stays in training predicts its held-out twin perfectly, so validation would reward following
// the noise. This returns one row for each set of copies, with their summed weight, which leaves the loss as
// it is. It returns nothing if copies are few, or if rows repeat by nature, as new rows then will too.
std::optional<Samples> without_copies(const Samples& samples);

}  // namespace rbfnet::data
