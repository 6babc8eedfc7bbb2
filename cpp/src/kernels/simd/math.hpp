// The exponential and the logarithm, cut down to what the bases need.
// tools/polynomials.py regenerates the coefficients, and tests/kernels/test_bases.py asserts the bounds.
#pragma once

#include <limits>
#include <numbers>

#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {

template <class T>
struct Format;

template <>
struct Format<float> {
  using Bits = std::uint32_t;
  static constexpr int kMantissa = 23, kBias = 127;
  static constexpr float kCutoff = 60;
  static constexpr double kDecay[] = {1.0,
                                      -0.6931471805599453,
                                      0.2402234903802036,
                                      -0.05550381013796457,
                                      0.009666368515385448,
                                      -0.0013381302537320797};
  static constexpr double kLog[] = {2.0, 0.6666668503957586, 0.3998878056602198, 0.2957994939197279};
};

template <>
struct Format<double> {
  using Bits = std::uint64_t;
  static constexpr int kMantissa = 52, kBias = 1023;
  static constexpr double kCutoff = 500;
  static constexpr double kDecay[] = {1.0,
                                      -0.6931471805599462,
                                      0.24022650695910075,
                                      -0.05550410866465167,
                                      0.009618129107618665,
                                      -0.0013333558200794592,
                                      0.00015403530424776529,
                                      -1.5252672924850737e-05,
                                      1.3215451633221434e-06,
                                      -1.0205905413765595e-07,
                                      7.070977866508138e-09};
  static constexpr double kLog[] = {2.0,
                                    0.666666666666667,
                                    0.39999999999899505,
                                    0.28571428625975487,
                                    0.2222221113479508,
                                    0.18182889125261723,
                                    0.15331721600556042,
                                    0.14616449685043406};
};

// The least number whose mantissa counts whole units: in a sum with it, an integer shows in the low bits.
template <class T>
constexpr T kUnitMantissa = T(typename Format<T>::Bits{1} << Format<T>::kMantissa);

template <class T>
RBFNET_INLINE auto bits_of(Vector<T> x) {
  return xsimd::bitwise_cast<typename Format<T>::Bits>(x);
}

template <class T, int Count>
RBFNET_INLINE Lanes<T> polynomial(Lanes<T> x, const double (&coefficients)[Count]) {
  Lanes<T> sum = T(coefficients[Count - 1]);
  unrolled<Count - 1>([&](int i) { sum = fma(sum, x, T(coefficients[Count - 2 - i])); });
  return sum;
}

// 2⁻ˣ within 4 ε, and exactly 1 at 0, for x between −100 and kLargestExponent.
template <class T>
RBFNET_INLINE Lanes<T> decay_in_range(Lanes<T> x) {
#if XSIMD_WITH_AVX512DQ
  // One instruction takes the fraction, and another applies the exponent.
  const auto fraction = Lanes<T>::map(
      [](Vector<T> x) -> Vector<T> {
        if constexpr (sizeof(T) == 4)
          return _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT);
        else
          return _mm512_reduce_pd(x, _MM_FROUND_TO_NEAREST_INT);
      },
      x);
  return Lanes<T>::map(
      [](Vector<T> mantissa, Vector<T> exponent) -> Vector<T> {
        if constexpr (sizeof(T) == 4)
          return _mm512_scalef_ps(mantissa, exponent);
        else
          return _mm512_scalef_pd(mantissa, exponent);
      },
      polynomial(fraction, Format<T>::kDecay), fraction - x);
#else
  const Lanes<T> rounder = T(1.5) * kUnitMantissa<T>;
  const Lanes<T> exponent = rounder - x;
  // An instruction that rounds shortens the chain that the polynomial waits for.
  const Lanes<T> whole = XSIMD_WITH_SSE4_1 ? Lanes<T>::map([](Vector<T> x) { return xsimd::nearbyint(x); }, x)
                                           : rounder - exponent;
  return Lanes<T>::map(
      [](Vector<T> mantissa, Vector<T> exponent) {
        return xsimd::bitwise_cast<T>(bits_of(mantissa) + (bits_of(exponent) << Format<T>::kMantissa));
      },
      polynomial(x - whole, Format<T>::kDecay), exponent);
#endif
}

// The same for any x > −100. From the cutoff on it is exactly 0, so that neither the result nor its square is
// ever subnormal.
template <class T>
RBFNET_INLINE Lanes<T> decay(Lanes<T> x) {
  return if_less(x, Format<T>::kCutoff, decay_in_range(x));
}

// The divider takes roots.
struct DividerRoots {
  template <class T>
  RBFNET_INLINE static Lanes<T> root(Lanes<T> x) {
    return sqrt(x);
  }
  template <class T>
  RBFNET_INLINE static Lanes<T> inverse_root(Lanes<T> x) {
    return 1 / sqrt(x);
  }
};

// The multipliers take them too, within 2 ε and about as fast, so that a loop can keep both busy.
struct IteratedRoots {
  RBFNET_INLINE static Lanes<double> root(Lanes<double> x) {
    const Lanes<double> y = first_estimate(x), product = x * y;
    return improve(product, product, y);
  }
  RBFNET_INLINE static Lanes<double> inverse_root(Lanes<double> x) {
    x = min(x, 1e300);
    const Lanes<double> y = first_estimate(x);
    return improve(y, x * y, y);
  }

  // value / √(product · y), by its series to the third order.
  RBFNET_INLINE static Lanes<double> improve(Lanes<double> value, Lanes<double> product, Lanes<double> y) {
    const auto error =
        Lanes<double>::map([](auto a, auto b) { return xsimd::fnma(a, b, Vector<double>(1)); }, product, y);
    constexpr double kSeries[] = {1.0 / 2, 3.0 / 8, 5.0 / 16};
    return fma(value * error, polynomial(error, kSeries), value);
  }

 private:
  // Of 1/√x, to 10⁻⁵. Halving the bits halves the exponent, which starts it within 3.5%.
  RBFNET_INLINE static Lanes<double> first_estimate(Lanes<double> x) {
    const auto y = Lanes<double>::map(
        [](Vector<double> x) {
          return xsimd::bitwise_cast<double>(std::uint64_t{0x5fe6'ec00'0000'0000} - (bits_of(x) >> 1));
        },
        x);
    return improve(y, x * y, y);
  }
};

// AVX-512 estimates 1/√x to 14 bits, from which the multipliers finish sooner than the divider. That takes
// one vector of each row meanwhile. x must be normal.
struct SharedRoots : DividerRoots {
#if XSIMD_WITH_AVX512F
  RBFNET_INLINE static Lanes<double> root(Lanes<double> x) {
    const auto y =
        Lanes<double>::map([](Vector<double> x) -> Vector<double> { return _mm512_rsqrt14_pd(x); }, x);
    const Lanes<double> product = x * y;
    Lanes<double> roots = IteratedRoots::improve(product, product, y);
    roots.vectors[0] = xsimd::sqrt(x.vectors[0]);
    return roots;
  }
#endif
};

// ln x for normal x > 0, within 3 ε. At 0 it is large but finite, so that x · ln x is 0 there.
template <class T>
RBFNET_INLINE Lanes<T> logarithm(Lanes<T> x) {
  using Bits = typename Format<T>::Bits;
  constexpr int kMantissa = Format<T>::kMantissa;
  // x = 2ᵉ · m, with m between √½ and √2.
  const auto biased_exponent = [](Vector<T> x) {
    return (bits_of(x) + (bits_of(Vector<T>(1)) - bits_of(Vector<T>(T(std::numbers::sqrt2 / 2))))) >>
           kMantissa;
  };
  const auto e =
      Lanes<T>::map(
          [&](Vector<T> x) {
            return xsimd::bitwise_cast<T>(biased_exponent(x) | bits_of(Vector<T>(kUnitMantissa<T>)));
          },
          x) -
      (kUnitMantissa<T> + Format<T>::kBias);
  const auto m = Lanes<T>::map(
      [&](Vector<T> x) {
        return xsimd::bitwise_cast<T>(bits_of(x) -
                                      ((biased_exponent(x) - Bits{Format<T>::kBias}) << kMantissa));
      },
      x);
  const Lanes<T> s = (m - 1) / (m + 1);
  return fma(s, polynomial(s * s, Format<T>::kLog), e * std::numbers::ln2_v<T>);
}

}  // namespace
}  // namespace rbfnet
