// Upper triangular matrices in panels, and substitution with them.
#pragma once

#include <vector>

#include "linalg/panels.hpp"
#include "runtime/executor.hpp"

namespace rbfnet::linalg {

// U is the leading square of `panels`; what lies below its diagonal is never used.
// A `panel` argument is contiguous, has size() rows, and holds a right-hand side in each lane.
struct Triangle {
  Panels<double> panels;
  std::vector<double> reciprocals;  // of the diagonal

  Triangle(Panels<double> values, Index size);  // takes the diagonal as it stands
  explicit Triangle(Index size) : panels(size, size), reciprocals(size) {}

  Index size() const { return std::ssize(reciprocals); }

  // panel ⟵ U⁻ᵀ panel. Rows above `first`, which begins a strip, are taken as zero and not touched.
  void forward(double* panel, Index first = 0) const;
  // panel ⟵ U⁻¹ panel, in the rows from `first` on, which begins a strip.
  void backward(double* panel, Index first = 0) const;
  // `forward` with the diagonal block of `rows` alone, on those rows of the panel.
  void forward_block(Range rows, double* panel) const;
  // One step of it: takes from row `row` the part due to the rows above it in its strip, which begins at
  // `col`.
  void eliminate(Index col, Index row, double* panel) const;

  // x ⟵ (UᵀU)⁻¹ x, for any number of columns.
  void solve_normal(View<double> x, Executor& executor) const;
  // An estimate from below of the condition number of U with its columns scaled to unit length.
  double scaled_condition() const;
};

}  // namespace rbfnet::linalg
