// The search for a hidden layer by gradient training.
#pragma once

#include <functional>

#include "train/layer_choice.hpp"

namespace rbfnet::train {

// Whether anything of the hidden layer is left to training, and the rows are enough.
bool calls_for_supervision(const Study& study);

struct Supervised {
  data::Losses losses;
  double work;  // of a prediction

  History history;
  std::function<LayerChoice()> finish;  // carries the best trial on to all rows
};
Supervised supervise(Study& study);

// One short trial.
Validation pilot(Study& study, std::string_view name);

}  // namespace rbfnet::train
