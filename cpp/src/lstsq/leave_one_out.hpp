// The leave-one-out error of a ridge fit, from the rows' leverages.
#pragma once

#include <optional>

#include "lstsq/least_squares.hpp"

namespace rbfnet::lstsq {

// Up to this many rows, leave-one-out alone is noisy enough to choose poorly.
inline constexpr Index kFewRows = 32;

struct RidgeScore {
  double ridge = 0;
  double loo_error = 0;       // squared, summed over the targets, weighted mean over the rows
  double training_error = 0;  // likewise
  double degrees_of_freedom = 0;
  double marginal_error = 0;  // on few rows, the error that the marginal likelihood implies
  // What the search minimises: `loo_error`, or on few rows its geometric mean with `marginal_error`.
  double criterion = loo_error;
};

// Exact up to a few thousand rows. Beyond, a fixed sample of rows gives its ratio to the training error.
class LeaveOneOut {
 public:
  LeaveOneOut(const Design& design, const NormalEquations& equations, Executor& executor);

  // Nothing if the ridge is too small for the Gram matrix's precision.
  std::optional<RidgeScore> score(double ridge) const;

 private:
  struct Sums {
    double left_out = 0, fitted = 0, leverage = 0;
  };

  Sums sum_sample(const linalg::Cholesky& factor, const Matrix<double>& x) const;
  double shift(Index col, double ridge) const;
  double penalty(double ridge, const Matrix<double>& x) const;
  double total_residual(double ridge, const Matrix<double>& x, double from_sample) const;
  double marginal_error(const RidgeScore& score, const linalg::Cholesky& factor,
                        const Matrix<double>& x) const;

  const NormalEquations& equations_;
  Executor& executor_;
  linalg::Panels<double> sample_;  // [A | B]ᵀ: a row in each lane
  double sample_weight_ = 0;
};

}  // namespace rbfnet::lstsq
