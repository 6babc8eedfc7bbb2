// Widths from the distances between centres.
#pragma once

#include <span>
#include <vector>

#include "model/units.hpp"
#include "runtime/executor.hpp"

namespace rbfnet::train {

// Distances are in each unit's present widths, so these are factors for `widened`. Coinciding centres are
// passed over, and a unit with no other centre to measure by gets the factor 1.

// For each unit, the RMS distance to its nearest centres.
std::vector<double> neighbor_distances(const model::Units& units, Index n_neighbors, Executor& executor);

// The largest distance between two centres.
double diameter(const model::Units& units, Executor& executor);

// The units with their widths multiplied by one factor, or by one each.
model::Units widened(model::Units units, std::span<const double> factors);
inline model::Units widened(model::Units units, double factor) {
  return widened(std::move(units), {&factor, 1});
}

}  // namespace rbfnet::train
