// Rows that are equal or nearly so, such as repeated readings of one specimen.
#pragma once

#include <vector>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::data {

// Space and time have up to this many features. There, rows may lie on tracks and queries between them. With
// more, rows that line up are a table's repeated settings, and queries are like the rows.
inline constexpr Index kMostSpatialFeatures = 4;

// A row that stays in training predicts its held-out twin, noise included, so twins are held out together.
// This numbers each row's clump, or returns nothing if the rows do not come in clumps. `X` is standardised.
std::vector<Index> find_clumps(const Matrix<double>& X, Executor& executor);

// Whether distinct places lie on a grid, as counts and ratings do. New rows then fall on the same places.
bool is_lattice(const Matrix<double>& places);

}  // namespace rbfnet::data
