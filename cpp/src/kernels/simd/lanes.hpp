// Lanes<T>: one row of a panel, held in registers.
//
// This folder is compiled once per instruction set, through table.cpp. Everything in it has internal linkage,
// and it uses no containers, so that no wide instruction can leak into shared code.
#pragma once

#include <utility>
#include <xsimd/xsimd.hpp>

#include "kernels/kernels.hpp"

#define RBFNET_INLINE [[gnu::always_inline]] inline
// A build for tests runs the AVX-512 kernels on xsimd's emulated batches, which any CPU can.
#if XSIMD_WITH_AVX512F || XSIMD_WITH_EMULATED
#define RBFNET_AVX512 1
#else
#define RBFNET_AVX512 0
#endif

namespace rbfnet {
namespace {

// A product keeps kVectors × kTileRows sums in registers, beside kVectors of the panel and one broadcast.
// That takes 28 of AVX-512's 32 registers and all 16 of AVX2's; SSE2 needs one more, as it has no FMA.
#if RBFNET_AVX512
constexpr int kVectors = 3, kTileRows = 8;
#elif XSIMD_WITH_AVX2 || XSIMD_WITH_NEON64
constexpr int kVectors = 3, kTileRows = 4;
#else
constexpr int kVectors = 2, kTileRows = 4;
#endif

template <class T>
using Vector = xsimd::batch<T>;

template <class T>
constexpr Index kLanes = kVectors * Vector<T>::size;
static_assert(kMaxLanes % kLanes<float> == 0);

// Calls body(0) … body(Count − 1), unrolled early enough that arrays indexed by it stay in registers.
template <int Count, class Body>
RBFNET_INLINE void unrolled(Body&& body) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      __attribute__((always_inline)) { (body(I), ...); }(std::make_integer_sequence<int, Count>{});
}

// Each operation is applied to all the vectors before the next begins, so that their latencies overlap.
template <class T>
struct Lanes {
  Vector<T> vectors[kVectors];

  Lanes() = default;
  RBFNET_INLINE Lanes(T value) {
    unrolled<kVectors>([&](int v) { vectors[v] = Vector<T>(value); });
  }

  RBFNET_INLINE static Lanes load(const T* from) {
    Lanes result;
    unrolled<kVectors>(
        [&](int v) { result.vectors[v] = Vector<T>::load_unaligned(from + v * Vector<T>::size); });
    return result;
  }
  RBFNET_INLINE void store(T* to) const {
    unrolled<kVectors>([&](int v) { vectors[v].store_unaligned(to + v * Vector<T>::size); });
  }

  template <class Operation, class... Operands>
  RBFNET_INLINE static Lanes map(Operation operation, const Operands&... operands) {
    Lanes result;
    unrolled<kVectors>([&](int v) { result.vectors[v] = operation(operands.vectors[v]...); });
    return result;
  }

#define RBFNET_LANEWISE(name, parameters, expression, ...)         \
  RBFNET_INLINE friend Lanes name parameters {                     \
    return map([](auto... x) { return expression; }, __VA_ARGS__); \
  }
  RBFNET_LANEWISE(operator+, (Lanes a, Lanes b), (... + x), a, b)
  RBFNET_LANEWISE(operator-, (Lanes a, Lanes b), (... - x), a, b)
  RBFNET_LANEWISE(operator*, (Lanes a, Lanes b), (... * x), a, b)
  RBFNET_LANEWISE(operator/, (Lanes a, Lanes b), (... / x), a, b)
  RBFNET_LANEWISE(fma, (Lanes a, Lanes b, Lanes c), xsimd::fma(x...), a, b, c)
  RBFNET_LANEWISE(min, (Lanes a, Lanes b), xsimd::min(x...), a, b)
  RBFNET_LANEWISE(max, (Lanes a, Lanes b), xsimd::max(x...), a, b)
  RBFNET_LANEWISE(abs, (Lanes a), xsimd::abs(x...), a)
  RBFNET_LANEWISE(sqrt, (Lanes a), xsimd::sqrt(x...), a)
#undef RBFNET_LANEWISE

  // a < b ? value : 0, so a NaN in a or b gives 0.
  RBFNET_INLINE friend Lanes if_less(Lanes a, Lanes b, Lanes value) {
    return map(
        [](auto a, auto b, auto value) {
          if constexpr (RBFNET_AVX512) {
            return xsimd::select(a < b, value, Vector<T>(0));
          } else {
            return value & xsimd::bitwise_cast<T>(a < b);
          }
        },
        a, b, value);
  }

  RBFNET_INLINE T sum() const {
    Vector<T> total = vectors[0];
    unrolled<kVectors - 1>([&](int v) { total += vectors[v + 1]; });
    return xsimd::reduce_add(total);
  }
  RBFNET_INLINE T largest() const {
    Vector<T> most = vectors[0];
    unrolled<kVectors - 1>([&](int v) { most = xsimd::max(most, vectors[v + 1]); });
    return xsimd::reduce_max(most);
  }

  RBFNET_INLINE static Lanes indices() {
    T values[kLanes<T>];
    unrolled<kLanes<T>>([&](int lane) { values[lane] = T(lane); });
    return load(values);
  }
};

// Row `row` of a contiguous panel.
template <class T>
RBFNET_INLINE Lanes<T> load_row(const T* panel, Index row) {
  return Lanes<T>::load(panel + row * kLanes<T>);
}

template <class T>
RBFNET_INLINE void store_row(Lanes<T> value, T* panel, Index row) {
  value.store(panel + row * kLanes<T>);
}

}  // namespace
}  // namespace rbfnet
