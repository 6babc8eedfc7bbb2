#pragma once

#include <optional>

#include "train/history.hpp"
#include "train/readout/validation.hpp"
#include "train/spread/spread.hpp"

namespace rbfnet::train {

// A hidden layer, with whatever its search has already settled about the output layer.
struct LayerChoice {
  model::Units units;
  Covariance covariance = Covariance::automatic;
  std::optional<int> degree{};
  std::optional<Validation> validation{};
  model::Readout readout{};  // a classifier's, where it was trained with the units
  Index n_iterations = 1;
  History history{};
  Refit retrain{};  // if the units were trained, since they then know every row
};

}  // namespace rbfnet::train
