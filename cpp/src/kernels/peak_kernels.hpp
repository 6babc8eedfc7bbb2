// Multiply-adds that touch no memory: the ceiling against which the other kernels are measured.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet {

struct PeakKernels {
  // Advances independent chains of vectors by `n_steps` multiply-adds each, and returns how far all their
  // elements have moved. Given 1 for both operands, that is the number of multiply-adds done.
  using Chains = double (*)(Index n_steps, double factor, double term);

  Chains float32, float64;
  bool is_fused;  // or else each is a multiplication and an addition
};

}  // namespace rbfnet
