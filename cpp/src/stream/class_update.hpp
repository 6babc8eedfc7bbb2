// The log loss has no finite summary, so earlier rows are remembered by a quadratic model of it: a Gram
// matrix in which each row weighs as much as the loss curves there, on average over the classes.
#pragma once

#include "lstsq/gram.hpp"

namespace rbfnet::stream {

struct LabelledRows {
  View<const double> rows;  // [A | B], with B as Samples::targets gives it
  std::span<const double> weights;
  Index n_columns;  // of A
};

// The model about `center`, as equations whose solution is a step from it that does not overshoot.
// `least_curvature` keeps rows that look certain from being forgotten.
lstsq::NormalEquations expand_log_loss(const LabelledRows& block, const Matrix<double>& center,
                                       Index n_unpenalized, double least_curvature, Executor& executor);

// The coefficients that minimise the block's exact loss plus the model of the `past`, which is least at
// `center`. `both` is the model of the two together.
Matrix<double> update_classifier(const LabelledRows& block, const Matrix<double>& center,
                                 const lstsq::NormalEquations& past, const lstsq::NormalEquations& both,
                                 double ridge, Executor& executor);

}  // namespace rbfnet::stream
