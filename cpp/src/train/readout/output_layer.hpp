// The last stage of a fit: a model from a hidden layer. All is in the coordinates of the samples.
#pragma once

#include "train/fit.hpp"
#include "train/layer_choice.hpp"

namespace rbfnet::train {

// `study` is needed unless the weights come from least squares.
Fit fit_regression(LayerChoice choice, const data::Samples& samples, const FitOptions& options, Study* study,
                   Executor& executor);
Fit fit_by_descent(LayerChoice choice, Study& study);

// The sums from which partial_fit goes on, for a model whose own weights came another way.
ReadoutSums sum_rows(const model::Units& units, int degree, double ridge, const data::Samples& samples,
                     const FitOptions& options, Executor& executor);

// A model from least-squares or trained weights: calibrated for classes, and with its outputs' ranges.
model::Model make_model(model::Units units, model::Readout readout, const Calibration& calibration,
                        const data::Samples& samples, Executor& executor);

}  // namespace rbfnet::train
