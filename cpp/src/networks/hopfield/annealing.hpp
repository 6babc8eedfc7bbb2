// The search for a Hopfield network's least energy, by simulated annealing.
#pragma once

#include "networks/hopfield/hopfield.hpp"

namespace rbfnet::hopfield {

struct AnnealingOptions {
  Index n_sweeps, n_restarts;
  std::uint64_t seed;
};

// The best state of any restart. No single flip lowers its energy.
std::vector<double> minimize(const Network& network, const AnnealingOptions& options, Executor& executor);

}  // namespace rbfnet::hopfield
