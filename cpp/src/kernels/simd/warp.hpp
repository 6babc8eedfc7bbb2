// The encoder's warp.
#pragma once

#include "kernels/simd/math.hpp"

namespace rbfnet {
namespace {

void inverse_sinh(double* values, Index count) {
  const auto apply = [](double* row) {
    const auto x = Lanes<double>::load(row), size = min(abs(x), 1e150);
    const auto result = logarithm(size + sqrt(fma(size, size, 1.0)));
    (result - if_less(x, 0.0, result + result)).store(row);
  };
  for (; count >= kLanes<double>; count -= kLanes<double>, values += kLanes<double>) apply(values);
  if (count == 0) return;
  double rest[kLanes<double>] = {};
  for (Index i = 0; i < count; ++i) rest[i] = values[i];
  apply(rest);
  for (Index i = 0; i < count; ++i) values[i] = rest[i];
}

}  // namespace
}  // namespace rbfnet
