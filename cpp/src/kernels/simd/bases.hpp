// The bases, as functions of u = argument_scale · ρ² ≥ 0, and the kernels that apply them to a tile.
#pragma once

#include "kernels/simd/math.hpp"

namespace rbfnet {
namespace {

template <class T>
struct Response {
  Lanes<T> value;
  Lanes<T> slope;  // dφ/du, and 0 at a kink; the compiler drops it where it is unused
};

// The exponential bases are a polynomial in ρ times 2^−halvings(u).
template <Basis B, class T>
RBFNET_INLINE Lanes<T> halvings(Lanes<T> u) {
  constexpr double kRate = B == Basis::matern52   ? 2.23606797749979
                           : B == Basis::matern32 ? std::numbers::sqrt3
                                                  : 1;
  if constexpr (B == Basis::gaussian)
    return u;
  else
    return sqrt(u) * T(kRate * std::numbers::log2e);
}

template <Basis B, class T>
RBFNET_INLINE Response<T> exponential_response(Lanes<T> u, Lanes<T> envelope) {
  constexpr T kLn2 = std::numbers::ln2_v<T>;
  if constexpr (B == Basis::gaussian) {
    return {envelope, envelope * -kLn2};
  } else if constexpr (B == Basis::exponential) {
    return {envelope, if_less(0, u, envelope * T(-0.5) / sqrt(u))};
  } else {
    // Masked so that an argument that has overflowed gives 0, not ∞ · 0.
    const Lanes<T> linear = if_less(0, envelope, fma(halvings<B>(u), kLn2, 1) * envelope);
    if constexpr (B == Basis::matern32)
      return {linear, envelope * T(-1.5)};
    else
      return {fma(if_less(0, envelope, u), envelope * T(5.0 / 3), linear), linear * T(-5.0 / 6)};
  }
}

template <Basis B, class Roots = DividerRoots, class T>
RBFNET_INLINE Response<T> respond(Lanes<T> u) {
  if constexpr (traits(B).is_exponential) {
    return exponential_response<B>(u, decay(halvings<B>(u)));
  } else if constexpr (B == Basis::multiquadric) {
    const Lanes<T> root = Roots::root(u + 1);
    return {root, T(0.5) / root};
  } else if constexpr (B == Basis::inverse_multiquadric) {
    const Lanes<T> value = Roots::inverse_root(u + 1);
    return {value, value * value * value * T(-0.5)};
  } else if constexpr (B == Basis::thin_plate) {
    const Lanes<T> log_rho = logarithm(u) * T(0.5);
    return {u * log_rho, log_rho + T(0.5)};
  } else if constexpr (B == Basis::cauchy) {
    const Lanes<T> value = 1 / (u + 1);
    return {value, 0 - value * value};
  } else if constexpr (B == Basis::hypersphere) {
    return {if_less(u, 1, 1), 0};
  } else if constexpr (B == Basis::wendland_c2) {
    const Lanes<T> rho = Roots::root(min(u, 1)), rest = if_less(u, 1, 1 - rho), cube = rest * rest * rest;
    return {cube * rest * fma(rho, 4, 1), cube * -10};
  } else if constexpr (B == Basis::linear) {
    return {Roots::root(u), if_less(0, u, T(0.5) / sqrt(u))};
  } else if constexpr (B == Basis::cubic) {
    return {u * Roots::root(u), sqrt(u) * T(1.5)};
  } else {
    static_assert(B == Basis::quintic);
    const Lanes<T> cube = u * Roots::root(u);
    return {cube * u, cube * T(2.5)};
  }
}

template <class T, class Respond>
RBFNET_INLINE void apply(T* tile, Index count, T* slopes, Respond respond) {
  if (slopes) {
    for (Index i = 0; i < count; ++i) {
      const Response<T> response = respond(load_row(tile, i));
      store_row(response.value, tile, i);
      store_row(response.slope, slopes, i);
    }
  } else {
    for (Index i = 0; i < count; ++i) store_row(respond(load_row(tile, i)).value, tile, i);
  }
}

template <Basis B, class T>
[[gnu::flatten]] void activate(T* tile, Index count, T* slopes) {
  apply(tile, count, slopes, [](Lanes<T> u) { return respond<B>(u); });
}

template <Basis B, class T>
[[gnu::flatten]] void activate_relative(T* tile, Index count, T* slopes, T* nearest, T* rescale) {
  if constexpr (traits(B).is_exponential || is_compact(B)) {
    const auto before = Lanes<T>::load(nearest);
    Lanes<T> least = before;
    for (Index i = 0; i < count; ++i) least = min(least, load_row(tile, i));
    least.store(nearest);
    if constexpr (is_compact(B)) {
      // Outside every support, the nearest unit alone is on.
      const auto stands_in = [&](Lanes<T> u) { return 1 - max(if_less(least, 1, 1), if_less(least, u, 1)); };
      max(if_less(before, 1, 1), stands_in(before)).store(rescale);
      apply(tile, count, slopes, [&](Lanes<T> u) {
        const Response<T> response = respond<B>(u);
        return Response<T>{response.value + stands_in(u), response.slope};
      });
    } else {
      const Lanes<T> lift = halvings<B>(least);
      decay(halvings<B>(before) - lift).store(rescale);
      apply(tile, count, slopes,
            [&](Lanes<T> u) { return exponential_response<B>(u, decay(halvings<B>(u) - lift)); });
    }
  } else {
    Lanes<T>(1).store(rescale);
    activate<B>(tile, count, slopes);
  }
}

// Whether a root is most of a basis's work, and slow enough that the multipliers should take every other one.
template <Basis B, class T>
constexpr bool shares_roots() {
  const bool is_a_root = B == Basis::inverse_multiquadric || (growth(B) > 0 && B != Basis::thin_plate);
  return is_a_root && sizeof(T) == 8 && (XSIMD_WITH_AVX2 || RBFNET_AVX512);
}

template <Basis B, class T>
[[gnu::flatten]] void activate_and_sum(const T* tile, Index count, const T* weights, T* sums) {
  Lanes<T> sum = 0;
  Index i = 0;
  if constexpr (shares_roots<B, T>()) {
    for (; i + 1 < count; i += 2) {
      const Lanes<T> divided = respond<B>(load_row(tile, i)).value;
      sum = fma(weights[i + 1], respond<B, IteratedRoots>(load_row(tile, i + 1)).value, sum);
      sum = fma(weights[i], divided, sum);
    }
  }
  for (; i < count; ++i) sum = fma(weights[i], respond<B>(load_row(tile, i)).value, sum);
  (Lanes<T>::load(sums) + sum).store(sums);
}

template <Basis B, class T>
[[gnu::flatten]] void sum_and_weigh_slopes(T* tile, Index count, const T* weights, T* sums) {
  Lanes<T> sum = 0;
  for (Index i = 0; i < count; ++i) {
    const Response<T> response = respond<B>(load_row(tile, i));
    sum = fma(weights[i], response.value, sum);
    store_row(response.slope * weights[i], tile, i);
  }
  (Lanes<T>::load(sums) + sum).store(sums);
}

}  // namespace
}  // namespace rbfnet
