// Second derivatives, with a row in each float64 lane.
//
// Each unit has a *direction* g: half the gradient of ρ², or under the Manhattan norm the gradient of ρ. Its
// gradient is slope · g and its Hessian is bend · ggᵀ, plus slope · FᵀF if it is Euclidean with the factor F.
#pragma once

#include "kernels/kernels.hpp"

namespace rbfnet {

struct HessianKernels {
  // For each point: its row of `tile` ← the basis's argument, and a panel of `directions` ← g.
  // `terms.factors` multiply the differences, even if there is only one. `scratch` is a panel.
  void (*measure)(const Differences<double>& terms, Norm norm, LocalMetric local, Basis basis, double* tile,
                  double* directions, double* scratch);
  // From the arguments and dφ/du, which the slopes replace. Both are 0 where φ has no second derivative.
  void (*bend)(Basis basis, Norm norm, const double* arguments, Index count, double* slopes, double* bends);
  // gradient += Σ slopes · g, and the lower triangle of the rank × rank `hessian` += Σ bends · ggᵀ.
  // `scratch` has `count` rows.
  void (*accumulate)(const double* directions, const double* slopes, const double* bends, Index count,
                     Index rank, double* gradient, double* hessian, double* scratch);
};

}  // namespace rbfnet
