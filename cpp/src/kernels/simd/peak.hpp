// The register-only loop that measures the arithmetic peak.
#pragma once

#include "kernels/peak_kernels.hpp"
#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {

constexpr bool kIsFused = XSIMD_WITH_FMA3_SSE || XSIMD_WITH_NEON64;
// More than latency × pipelines on any CPU, and few enough to leave registers for the two operands.
constexpr int kChains = RBFNET_AVX512 || XSIMD_WITH_NEON64 ? 24 : 14;

template <class T>
[[gnu::flatten]] double advance_chains(Index n_steps, double factor, double term) {
  const Vector<T> factors = T(factor), terms = T(term);
  Vector<T> chains[kChains];
  // Chains that started alike would be merged into one.
  unrolled<kChains>([&](int c) { chains[c] = T(c); });
  for (Index step = 0; step < n_steps; ++step) {
    unrolled<kChains>([&](int c) {
      // Unfused, a product of the two operands would be hoisted out of the loop.
      chains[c] = kIsFused ? xsimd::fma(factors, terms, chains[c]) : chains[c] * factors + terms;
    });
  }
  double moved = 0;
  unrolled<kChains>([&](int c) { moved += xsimd::reduce_add(chains[c] - T(c)); });
  return moved;
}

constexpr PeakKernels kPeakKernels = {advance_chains<float>, advance_chains<double>, kIsFused};

}  // namespace
}  // namespace rbfnet
