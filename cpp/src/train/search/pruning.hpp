// Takes from a trained network the units and axes that its accuracy does not need.
#pragma once

#include "train/search/hyperparameters.hpp"

namespace rbfnet::train {

// `ridges` are those that validated best, if the weights will be solved by least squares.
Network prune(Network network, int degree, std::span<const double> ridges, const Trainer& trainer,
              Study& study);

}  // namespace rbfnet::train
