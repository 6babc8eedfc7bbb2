// Stochastic training of all parameters at once, by AdamW with decoupled decay.
#pragma once

#include "runtime/random.hpp"
#include "train/gradient/objective.hpp"
#include "train/history.hpp"

namespace rbfnet::train {

struct Schedule {
  Index n_steps = 0;
  Index blocks_per_step = 1;
  // The largest step of each group, or 0 to keep it. Steps shrink linearly to nothing.
  PerGroup<double> rates{};
  // How hard each group is drawn back, relative to its rate: weights to 0, the rest to their start.
  PerGroup<double> decays{};
  bool balances_outputs = false;
};

Network adamw(const Network& start, const Loss& loss, const Batches<float>& data, const Schedule& schedule,
              Random& random, Trace& trace, Executor& executor);

}  // namespace rbfnet::train
