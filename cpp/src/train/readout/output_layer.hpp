// The last stage of a fit: a model from a hidden layer.
#pragma once

#include "train/fit.hpp"
#include "train/layer_choice.hpp"

namespace rbfnet::train {

// `study` is needed unless the weights come from least squares.
Fit fit_regression(LayerChoice choice, const data::Samples& samples, const FitOptions& options, Study* study,
                   Executor& executor);
Fit fit_classifier(LayerChoice choice, Study& study);

}  // namespace rbfnet::train
