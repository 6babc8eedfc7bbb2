// Kernels for many small interpolation problems of one size, with a problem in each lane.
// Every number of a vector or matrix is therefore a panel row.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet {

// A symmetric matrix is packed as its lower triangle, row by row. This is where a row starts.
constexpr Index packed_row(Index row) { return row * (row + 1) / 2; }

// K·w + Q·μ = b and Qᵀw = c, for each of some sides (b, c).
struct SaddleSystems {
  Index size, n_terms, n_sides;
  double* matrix;  // K, packed
  double* terms;   // for each column of Q, its `size` entries and then its entry in each c
  double* sides;   // each b
};

struct StencilKernels {
  // out ← factor · ‖xᵢ − xⱼ‖², packed, for `count` points of `n_features` rows each.
  void (*pair_squares)(const double* points, Index count, Index n_features, double factor, double* out);
  // Makes Q orthonormal and each c follow. A column that keeps less than `least_share` of its length
  // beside the earlier ones becomes 0, and `is_whole` too.
  void (*orthonormalize)(const SaddleSystems& systems, const double* least_share, double* is_whole);
  // weights ← each w, for an orthonormal Q, using up K. `is_solved` is 0 where K is not clearly positive
  // definite on the null space of Qᵀ. `scratch` holds size · n_terms rows.
  void (*solve)(const SaddleSystems& systems, double* weights, double* is_solved, double* scratch);
};

}  // namespace rbfnet
