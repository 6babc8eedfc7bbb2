// The normal equations of a design, accumulated block by block. Conjugate gradients would be no faster on
// thousands of columns, since each of their dozens of steps computes all rows again, and would leave no sums
// for a stream to go on from.
#pragma once

#include <vector>

#include "lstsq/design.hpp"

namespace rbfnet::lstsq {

// Weighted sums over the rows. Those of two sets of rows add up to those of their union.
struct NormalEquations {
  Matrix<double> gram;                 // AᵀA, p × p, both triangles
  Matrix<double> moments;              // AᵀB, p × k
  std::vector<double> target_squares;  // bᵀb for each column of B
  double total_weight = 0;
  Index n_rows = 0, n_unpenalized = 0;

  NormalEquations& operator+=(const NormalEquations& other);
  bool is_finite() const;
};

NormalEquations normal_equations(const Design& design, Executor& executor);

}  // namespace rbfnet::lstsq
