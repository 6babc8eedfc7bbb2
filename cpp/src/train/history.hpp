// The record of a search for a hidden layer, from numbers that the search computes anyway.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/view.hpp"
#include "train/loss/loss.hpp"

namespace rbfnet::train {

// The mean training loss of each step, or evaluation, of one run of an optimiser.
using Trace = std::vector<double>;

struct History {
  struct Trial {
    std::string network;
    Index n_centers;
    double error;  // on held-out rows: a relative RMSE or a Brier score; infinite if training diverged
  };
  struct Stage {
    std::string name;
    std::vector<Index> steps{};    // the last step of each stretch
    std::vector<double> errors{};  // over each stretch: a relative RMSE or a log loss
  };

  std::vector<Trial> trials;
  std::optional<Index> chosen;
  std::optional<Index> traced;  // the chosen trial if that was trained, or else the best one that was
  std::vector<Stage> stages;    // of the traced trial, in order
};

// A trace as a few stretches.
History::Stage as_stage(std::string name, const Trace& trace, const Loss& loss, Index n_outputs);

}  // namespace rbfnet::train
