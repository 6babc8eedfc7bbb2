// The bases and norms, as the code outside the kernels sees them. The formulas are in simd/bases.hpp.
#pragma once

#include <array>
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
  wendland_c2,
};

struct BasisTraits {
  std::string_view name;
  double growth;  // a power p with |φ| ≤ (1 + ρ)ᵖ; 0 for the bases that decay
  // Whether φ stays accurate when ρ² carries a small absolute error. An infinite slope at 0 magnifies it.
  bool is_smooth_in_square;
  bool is_scale_free;   // a width only rescales the weights
  bool is_continuous;   // otherwise there is no gradient to train by, and float32 is unsafe
  bool keeps_sign;      // otherwise it cannot be normalised
  bool is_exponential;  // a polynomial in ρ times an exponential, which kernels keep from underflowing
  double steepness;     // follows the largest |dφ/dρ²|, for estimates of rounding error
};

// In the order of Basis.
// clang-format off
inline constexpr BasisTraits kBases[] = {
    // name                 growth smooth scale-free continuous sign exponential steepness
    {"gaussian",             0,    true,  false,     true,      true,  true,     0.7},
    {"multiquadric",         1,    true,  false,     true,      true,  false,    2},
    {"inverse_multiquadric", 0,    true,  false,     true,      true,  false,    2},
    {"thin_plate",           2.4,  false, false,     true,      false, false,    2},
    {"cauchy",               0,    true,  false,     true,      true,  false,    2},
    {"hypersphere",          0,    false, false,     false,     true,  false,    2},
    {"linear",               1,    false, true,      true,      true,  false,    2},
    {"cubic",                3,    true,  true,      true,      true,  false,    2},
    {"quintic",              5,    true,  true,      true,      true,  false,    2},
    {"exponential",          0,    false, false,     true,      true,  true,     2},
    {"matern32",             0,    true,  false,     true,      true,  true,     2},
    {"matern52",             0,    true,  false,     true,      true,  true,     2},
    {"wendland_c2",          0,    true,  false,     true,      true,  false,    14},
};
// clang-format on
inline constexpr int kBasisCount = std::size(kBases);
inline constexpr auto kBasisNames = [] {
  std::array<std::string_view, kBasisCount> names;
  for (int i = 0; i < kBasisCount; ++i) names[i] = kBases[i].name;
  return names;
}();

constexpr BasisTraits traits(Basis basis) { return kBases[int(basis)]; }
constexpr double growth(Basis basis) { return traits(basis).growth; }
// Whether φ is 0 from ρ = 1 on.
constexpr bool is_compact(Basis basis) { return basis == Basis::hypersphere || basis == Basis::wendland_c2; }
constexpr std::string_view name_of(Basis basis) { return traits(basis).name; }
constexpr std::string_view name_of(Norm norm) { return kNormNames[int(norm)]; }

// Kernels take a basis's argument as u = argument_scale · ρ², which makes the Gaussian a bare 2⁻ᵘ.
constexpr double argument_scale(Basis basis) {
  return basis == Basis::gaussian ? std::numbers::log2e / 2 : 1;
}

}  // namespace rbfnet
