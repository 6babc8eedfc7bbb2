// A dense solve whose residual is checked, by whichever factorisation meets the values.
#pragma once

#include "interpolate/global/dense_system.hpp"

namespace rbfnet::interpolate {

struct DenseSolution : Solution {
  std::shared_ptr<const DenseSystem> system;
};

// Tries `known` first, unless it is null. Throws SingularSystem if no factorisation comes near the values.
DenseSolution solve_densely(const SharedSites& sites, const Spline& spline, const Matrix<double>& values,
                            std::shared_ptr<const DenseSystem> known, Executor& executor);

}  // namespace rbfnet::interpolate
