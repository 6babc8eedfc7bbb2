// The uncertainty of a fitted regression, measured on some of its rows.
#pragma once

#include <functional>

#include "data/folds.hpp"
#include "data/scaling.hpp"
#include "lstsq/gram.hpp"
#include "model/uncertainty.hpp"

namespace rbfnet::train {

// Errors like those that new rows will have.
struct HeldOut {
  Matrix<double> X, predictions, residuals;
  Matrix<double> variances{};  // that the model itself expected, if it has a view
  double rows_per_group = 1;   // whose errors go together
};

// From folds, with `residuals` for one after another.
HeldOut held_out_by(const std::vector<data::Fold>& folds, Matrix<double> residuals);
// From a model's own rows. Where `optimism`, the factor on their residuals, is not finite, the fit says
// nothing about the noise.
HeldOut inflated_residuals(const model::Model& model, const data::Samples& samples, double optimism,
                           Executor& executor);

// The residuals of held-out rows, fold after fold, under a like model that is fitted to each fold's other
// rows. It is empty if that fails.
using Refit = std::function<Matrix<double>(const std::vector<data::Fold>&)>;

// What is known about the error in gaps between the rows.
struct Gaps {
  Refit refit{};          // without it, the error is taken to grow as the function changes
  bool is_rigid = false;  // whether the model is a plane, for which gaps do not matter
};

// `model` and `samples` are in coordinates.
model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const HeldOut& held_out, const Gaps& gaps, Executor& executor);
// `outputs` hold the process's own noise and signal, which are calibrated here.
model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const HeldOut& held_out, const Gaps& gaps, model::Process process,
                                       std::vector<model::Spread> outputs, Executor& executor);

// The same once a stream has grown from `n_rows_before`. `errors` are its expected squared errors, if known.
model::Uncertainty revise_uncertainty(model::Uncertainty before, Index n_rows_before,
                                      const lstsq::NormalEquations& equations,
                                      const data::TargetBounds& bounds, std::span<const double> errors);

}  // namespace rbfnet::train
