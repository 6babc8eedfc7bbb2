// The last digits of a smooth target, which noisy steps cannot reach: L-BFGS on the hidden layer, with the
// output weights solved exactly inside every evaluation (variable projection), so that they need no gradient.
#pragma once

#include "train/history.hpp"
#include "train/search/hyperparameters.hpp"

namespace rbfnet::train {

// How many iterations a fair share of time buys.
Index affordable_polish(const Trainer& trainer, const Hyperparameters& params, Index n_rows);

// `trace` holds the least loss so far, since a line search also tries points that it rejects.
Network polish(const Network& start, const model::Units& initial, const Hyperparameters& params,
               const data::Samples& rows, Index n_iterations, const Trainer& trainer, const Study& study,
               Trace& trace);

}  // namespace rbfnet::train
