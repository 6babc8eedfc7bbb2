#include "linalg/gram_schmidt.hpp"

#include <cmath>

#include "runtime/cancellation.hpp"

namespace rbfnet::linalg {

// Twice over, and in scalar code, so that the rank is the same on every instruction set.
Matrix<double> orthonormalize(Matrix<double>& rows, double noise) {
  Matrix<double> r(rows.rows(), rows.rows());
  CancellationPoll poll;
  for (Index j = 0; j < rows.rows(); ++j) {
    const auto row = rows.row(j);
    for (Index step = 0; step < 2 * j; ++step, poll(rows.cols())) {
      const Index other = step % j;
      const double share = dot(row, rows.row(other));
      for (Index i = 0; i < rows.cols(); ++i) row[i] -= share * rows(other, i);
      r(other, j) += share;
    }
    const double length = std::sqrt(dot(row, row));
    const bool is_independent = length > (j == 0 ? 0 : noise);
    for (double& value : row) value = is_independent ? value / length : 0;
    r(j, j) = is_independent ? length : 0;
  }
  return r;
}

}  // namespace rbfnet::linalg
