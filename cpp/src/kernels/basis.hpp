// The bases and norms, as the code outside the kernels sees them. The formulas are in simd/bases.hpp.
#pragma once

#include <numbers>
#include <string_view>

#include "runtime/view.hpp"

namespace rbfnet {

enum class Norm { euclidean, manhattan };
inline constexpr std::string_view kNormNames[] = {"euclidean", "manhattan"};

// What each centre has of its own, on top of the metric that all share.
enum class LocalMetric { none, scalar, diagonal, full };

// How many numbers make up one centre's own metric, and how many quadratic terms expand it.
constexpr Index factor_count(Index rank, LocalMetric local) {
  return local == LocalMetric::full ? rank * rank : local == LocalMetric::diagonal ? rank : 1;
}
constexpr Index quadratic_count(Index rank, LocalMetric local) {
  return local == LocalMetric::full ? rank * (rank + 1) / 2 : factor_count(rank, local);
}

enum class Basis {
  gaussian,
  multiquadric,
  inverse_multiquadric,
  thin_plate,
  cauchy,
  hypersphere,
  linear,
  cubic,
  quintic,
  exponential,
  matern32,
  matern52,
};
inline constexpr std::string_view kBasisNames[] = {
    "gaussian", "multiquadric", "inverse_multiquadric", "thin_plate", "cauchy",  "hypersphere", "linear",
    "cubic",    "quintic",      "exponential",          "matern32",   "matern52"};
inline constexpr int kBasisCount = std::size(kBasisNames);

constexpr std::string_view name_of(Basis basis) { return kBasisNames[int(basis)]; }
constexpr std::string_view name_of(Norm norm) { return kNormNames[int(norm)]; }

// Kernels take a basis's argument as u = argument_scale · ρ², which makes the Gaussian a bare 2⁻ᵘ.
constexpr double argument_scale(Basis basis) {
  return basis == Basis::gaussian ? std::numbers::log2e / 2 : 1;
}

// A power p with |φ| ≤ (1 + ρ)ᵖ. It is 0 for the bases that decay.
constexpr double growth(Basis basis) {
  switch (basis) {
    case Basis::multiquadric:
    case Basis::linear: return 1;
    case Basis::thin_plate: return 2.4;
    case Basis::cubic: return 3;
    case Basis::quintic: return 5;
    default: return 0;
  }
}

// Whether φ stays accurate when ρ² carries a small absolute error. An infinite slope at 0 magnifies it.
constexpr bool is_smooth_in_square(Basis basis) {
  switch (basis) {
    case Basis::gaussian:
    case Basis::multiquadric:
    case Basis::inverse_multiquadric:
    case Basis::cauchy:
    case Basis::cubic:
    case Basis::quintic:
    case Basis::matern32:
    case Basis::matern52: return true;
    default: return false;
  }
}

}  // namespace rbfnet
