// Levenberg-Marquardt on n · ln(mean squared error) + Σ decayᵢ · wᵢ², for n measured values.
// With the logarithm a decay is a prior's precision, and means the same at any level of noise.
#pragma once

#include "networks/rmlp/segments.hpp"

namespace rbfnet::rmlp {

struct Descent {
  std::vector<double> decays;  // for each parameter
  std::vector<double> scales;  // the typical size of each
  Index max_iter;
  double tolerance;  // on the relative fall of the error in an iteration

  std::function<void(Index iteration, double mean_squared_error)> progress = {};
};

// The bypass must start stable, and it ends so. Returns the number of iterations.
Index levenberg_marquardt(Network& net, const Segments& segments, const Descent& descent, Executor& executor);

}  // namespace rbfnet::rmlp
