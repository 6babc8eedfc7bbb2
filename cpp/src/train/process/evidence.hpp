// The marginal likelihood of a Gaussian process, and its maximum (Rasmussen and Williams, section 5.4).
#pragma once

#include "train/process/observations.hpp"
#include "train/process/settings.hpp"

namespace rbfnet::train {

// −log of the marginal likelihood times the prior, up to a constant. Unless `gradient` is null, the values
// there become its derivatives.
double evidence_cost(ProcessSettings& settings, const Observations& observations, ProcessSettings* gradient,
                     Executor& executor);

// Moves the free settings downhill, and returns their cost.
double maximize_evidence(ProcessSettings& settings, const Observations& observations, Index max_iterations,
                         Executor& executor);

}  // namespace rbfnet::train
