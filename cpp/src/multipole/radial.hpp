#pragma once

#include <span>

#include "kernels/dispatch.hpp"

namespace rbfnet::multipole {

// The function φ(factor · r²) that a sum is made of.
struct Radial {
  Basis basis;
  double factor;

  // squares ← the function at each. Their number is a multiple of kMaxLanes.
  void apply(std::span<double> squares) const {
    for (double& square : squares) square *= factor;
    const Kernels<double>& simd = kernels<double>();
    simd.bases[int(basis)].activate(squares.data(), std::ssize(squares) / simd.lanes, nullptr);
  }

  bool decays() const { return growth(basis) == 0; }

  // The time of one term of a direct sum, in multiply-adds of the product kernel.
  double work() const { return basis == Basis::thin_plate || traits(basis).is_exponential ? 22 : 13; }
};

}  // namespace rbfnet::multipole
