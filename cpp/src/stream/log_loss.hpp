// The log loss has no sufficient statistics, so earlier rows are kept as its second-order expansion (a
// Laplace approximation): a Gram matrix with each row weighted by the loss's curvature, averaged over the
// classes.
#pragma once

#include "lstsq/gram.hpp"

namespace rbfnet::stream {

struct LabelledRows {
  View<const double> rows;  // [A | B], with B as Samples::targets gives it
  std::span<const double> weights;
  Index n_columns;  // of A
};

// The expansion about `center`, as equations whose solution is a damped Newton step. `least_curvature` is
// added to each row's, which vanishes where the prediction is confident.
lstsq::NormalEquations expand_log_loss(const LabelledRows& block, const Matrix<double>& center,
                                       Index n_unpenalized, double least_curvature, Executor& executor);

// The coefficients that minimise the block's exact loss plus the expansion of the `past`, which is least at
// `center`. `both`, the expansion of the two together, preconditions L-BFGS.
Matrix<double> update_classifier(const LabelledRows& block, const Matrix<double>& center,
                                 const lstsq::NormalEquations& past, const lstsq::NormalEquations& both,
                                 double ridge, Executor& executor);

}  // namespace rbfnet::stream
