// Normalised Gaussian networks whose weights are the targets themselves: Specht's GRNN and PNN.
#pragma once

#include <optional>

#include "data/samples.hpp"
#include "model/model.hpp"

namespace rbfnet::parzen {

struct ParzenOptions {
  Matrix<double> sigma;            // 1 × (1 or d), or empty for the widths that leave-one-out favours
  std::optional<Index> n_centers;  // clusters, over all classes together; empty means a unit for each row
  bool warps = true;               // whether features may be warped, if sigma is automatic
  std::uint64_t seed = 0;
};

// For classes, the model has an output for each, which is its probability.
model::Model fit_parzen(const data::Samples& samples, const ParzenOptions& options, Executor& executor);

}  // namespace rbfnet::parzen
