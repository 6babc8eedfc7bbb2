#pragma once

#include <optional>

#include "train/history.hpp"
#include "train/validation.hpp"

namespace rbfnet {

// A hidden layer, with whatever its search has already settled about the output layer.
struct LayerChoice {
  Units units;
  Covariance covariance = Covariance::automatic;
  std::optional<int> degree{};
  std::optional<Validation> validation{};
  Readout readout{};  // a classifier's, where it was trained with the units
  Index n_iterations = 1;
  History history{};
};

}  // namespace rbfnet
