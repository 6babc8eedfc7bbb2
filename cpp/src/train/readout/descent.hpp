// Output weights of a fixed hidden layer by descent: for classes, whose log loss has no closed form, and for
// regression under solver="gradient".
#pragma once

#include "train/readout/validation.hpp"

namespace rbfnet::train {

struct Descent {
  model::Readout readout;
  Index n_iterations;
};

// Minimises Σ weight · loss + ridge‖W‖², from `start` unless its weights are empty.
Descent descend_weights(const model::Units& units, int degree, double ridge, const model::Readout& start,
                        const data::Samples& rows, const Study& study);

// The ridge at which such weights validate best, or the validation of the one given.
Validation validate_descent(const model::Units& units, int degree, const std::vector<data::Fold>& folds,
                            const Study& study);

}  // namespace rbfnet::train
