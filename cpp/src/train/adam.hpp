// Stochastic training of all parameters at once, by Adam with decoupled decay.
#pragma once

#include "runtime/random.hpp"
#include "train/history.hpp"
#include "train/objective.hpp"

namespace rbfnet {

struct Schedule {
  Index n_steps = 0;
  Index blocks_per_step = 1;
  // The largest step of each kind, or 0 to keep it. Steps shrink linearly to nothing.
  ForEachKind<double> rates{};
  // How hard each kind is drawn back, relative to its rate: weights to 0, the rest to their start.
  ForEachKind<double> decays{};
};

Network descend(const Network& start, const Batches<float>& data, const Schedule& schedule, Random& random,
                Trace& trace, Executor& executor);

}  // namespace rbfnet
