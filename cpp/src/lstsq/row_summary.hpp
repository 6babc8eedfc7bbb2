// The sufficient statistics of least squares, in O(p²) memory. Those of two sets of rows merge.
#pragma once

#include "lstsq/least_squares.hpp"

namespace rbfnet::lstsq {

struct RowSummary {
  NormalEquations equations;
  // Where the equations are too ill-conditioned, also the R factor of the rows' QR decomposition. It includes
  // the ridge, so only one of the summaries that are merged may have been given one.
  Matrix<double> r_factor{};

  bool has_r_factor() const { return !r_factor.empty(); }
  // If both have R factors, they are stacked and factored again (TSQR).
  void merge(const RowSummary& other, Executor& executor);
  // Whether an R factor is needed at `ridge`, once `growth` times as many such rows have come.
  bool needs_r_factor(double ridge, double growth, Executor& executor) const;
  LeastSquares solve(double ridge, Executor& executor) const;

  // Each target's mean squared error on new rows, by generalised cross-validation. Empty if the equations
  // cannot tell.
  std::vector<double> expected_errors(double ridge, Executor& executor) const;
  // The same ridge, unless a power of ten times it clearly validates better.
  double revise_ridge(double ridge, Executor& executor) const;
};

RowSummary summarize(const Design& design, bool with_r_factor, Executor& executor);
RowSummary empty_summary(Index n_columns, Index n_targets, Index n_unpenalized, bool with_r_factor,
                         double ridge);

}  // namespace rbfnet::lstsq
