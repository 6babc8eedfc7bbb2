// PA = LU with partial pivoting, for the square systems that are not positive definite.
#pragma once

#include <vector>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

class Lu {
 public:
  Lu(View<const double> matrix, Executor& executor);

  // False if a pivot was zero or not finite. Then nothing else may be called.
  bool succeeded() const { return succeeded_; }
  Index size() const { return factors_.rows(); }

  // x ⟵ A⁻¹x, for any number of columns.
  void solve(View<double> x, Executor& executor) const;

 private:
  bool factor_columns(Index first, Index end);
  void update_rest(Index first, Index end, Executor& executor);

  Matrix<double> factors_;   // padded with columns to whole panels
  std::vector<Index> rows_;  // where each row of the factors came from
  bool succeeded_ = true;
};

}  // namespace rbfnet::linalg
