// The work of a training step that is done once for each unit, with units in the lanes.
#pragma once

#include "kernels/simd/math.hpp"

namespace rbfnet {
namespace {

// Widths beyond e^±15 would mean nothing more, and their squares stay in range.
template <class T>
RBFNET_INLINE Lanes<T> bounded_exp(Lanes<T> x) {
  return decay(min(max(x, -15), 15) * -std::numbers::log2e_v<T>);
}

template <class T>
void multiply(T* a, const T* b, Index count) {
  for (Index i = 0; i < count; ++i) store_row(load_row(a, i) * load_row(b, i), a, i);
}

template <class T>
void add(T* a, const T* b, Index count) {
  for (Index i = 0; i < count; ++i) store_row(load_row(a, i) + load_row(b, i), a, i);
}

template <class T>
void make_factors(const T* shape, Index rank, LocalMetric local, T* factors) {
  const Lanes<T> log_scale = load_row(shape, 0), scale = bounded_exp(log_scale);
  if (local == LocalMetric::full) {
    for (Index k = 0, e = 0; k < rank; ++k)
      for (Index l = 0; l < rank; ++l, ++e)
        store_row(scale * (load_row(shape, 1 + e) + T(k == l)), factors, e);
  } else if (local == LocalMetric::diagonal) {
    for (Index k = 0; k < rank; ++k) store_row(bounded_exp(log_scale + load_row(shape, 1 + k)), factors, k);
  } else {
    store_row(scale, factors, 0);
  }
}

template <class T>
void unmake_factors(const T* shape, const T* factors, const T* grad_factors, Index rank, LocalMetric local,
                    T* grad_shape) {
  const Lanes<T> scale = bounded_exp(load_row(shape, 0));
  const Index count = factor_count(rank, local);
  Lanes<T> grad_log_scale = 0;
  for (Index e = 0; e < count; ++e) {
    const Lanes<T> derivative = load_row(grad_factors, e), grad_logarithm = derivative * load_row(factors, e);
    grad_log_scale = grad_log_scale + grad_logarithm;
    if (local == LocalMetric::full) store_row(derivative * scale, grad_shape, 1 + e);
    if (local == LocalMetric::diagonal) store_row(grad_logarithm, grad_shape, 1 + e);
  }
  store_row(grad_log_scale, grad_shape, 0);
}

// Where the term zₖzₗ stands among the quadratic ones, for l ≤ k.
constexpr Index pair_index(Index k, Index l) { return k * (k + 1) / 2 + l; }

// Pₖₗ of P = FᵀF, from the quadratic coefficients, which hold twice the elements off the diagonal.
template <class T>
RBFNET_INLINE Lanes<T> symmetric_element(const T* quadratic, Index k, Index l) {
  return load_row(quadratic, k < l ? pair_index(l, k) : pair_index(k, l)) * T(k == l ? 1 : 0.5);
}

// Row k of Pv.
template <class T>
RBFNET_INLINE Lanes<T> apply_metric(const T* quadratic, const T* v, Index k, Index rank, LocalMetric local) {
  if (local != LocalMetric::full)
    return load_row(quadratic, local == LocalMetric::diagonal ? k : 0) * load_row(v, k);
  Lanes<T> sum = 0;
  for (Index l = 0; l < rank; ++l) sum = fma(symmetric_element(quadratic, k, l), load_row(v, l), sum);
  return sum;
}

template <class T>
void expand_units(UnitPanel<const T> units, Index rank, LocalMetric local, T* coefficients) {
  T* quadratic = coefficients + rank * kLanes<T>;
  const Index n_quadratic = quadratic_count(rank, local);
  if (local == LocalMetric::full) {
    for (Index k = 0; k < rank; ++k) {
      for (Index l = 0; l <= k; ++l) {
        Lanes<T> sum = 0;
        for (Index i = 0; i < rank; ++i)
          sum = fma(load_row(units.factors, i * rank + k), load_row(units.factors, i * rank + l), sum);
        store_row(k == l ? sum : sum + sum, quadratic, pair_index(k, l));
      }
    }
  } else {
    for (Index k = 0; k < n_quadratic; ++k)
      store_row(load_row(units.factors, k) * load_row(units.factors, k), quadratic, k);
  }
  Lanes<T> constant = 0;
  for (Index k = 0; k < rank; ++k) {
    const Lanes<T> mapped_center = apply_metric(quadratic, units.centers, k, rank, local);
    store_row(mapped_center * -2, coefficients, k);
    constant = fma(mapped_center, load_row(units.centers, k), constant);
  }
  store_row(constant, quadratic, n_quadratic);
}

// The derivatives by the coefficients are the moments Σ s·z, Σ s·zzᵀ and Σ s of the slopes s = ∂E/∂u.
// Taken about the centre, they give ∂E/∂c = −2P Σ sδ and ∂E/∂F = 2F Σ sδδᵀ.
template <class T>
void contract_units(UnitPanel<const T> units, const T* coefficients, T* moments, Index rank,
                    LocalMetric local, UnitPanel<T> grad_units) {
  T* second = moments + rank * kLanes<T>;
  const Lanes<T> total = load_row(second, quadratic_count(rank, local));
  for (Index k = 0; k < rank; ++k) {
    const Lanes<T> center = load_row(units.centers, k), raw = load_row(moments, k);
    store_row(raw - center * total, moments, k);
    for (Index l = local == LocalMetric::full ? 0 : k; l <= k; ++l) {
      const Index term = local == LocalMetric::full       ? pair_index(k, l)
                         : local == LocalMetric::diagonal ? k
                                                          : 0;
      store_row(load_row(second, term) - raw * load_row(units.centers, l) - center * load_row(moments, l),
                second, term);
    }
  }
  for (Index k = 0; k < rank; ++k)
    store_row(apply_metric(coefficients + rank * kLanes<T>, moments, k, rank, local) * -2, grad_units.centers,
              k);

  if (local != LocalMetric::full) {
    for (Index k = 0; k < quadratic_count(rank, local); ++k)
      store_row(load_row(units.factors, k) * load_row(second, k) * 2, grad_units.factors, k);
    return;
  }
  for (Index i = 0; i < rank; ++i) {
    for (Index k = 0; k < rank; ++k) {
      Lanes<T> sum = 0;
      for (Index l = 0; l < rank; ++l)
        sum = fma(load_row(units.factors, i * rank + l),
                  load_row(second, k < l ? pair_index(l, k) : pair_index(k, l)), sum);
      store_row(sum + sum, grad_units.factors, i * rank + k);
    }
  }
}

template <class T>
void adam(const AdamStep<T>& settings, Index count, const T* gradient, const T* anchors, T* first, T* second,
          T* values) {
  const AdamStep<T> step = settings;
  for (Index i = 0; i < count; ++i) {
    const Lanes<T> slope = load_row(gradient, i), square = slope * slope, value = load_row(values, i);
    const Lanes<T> mean = fma(load_row(first, i) - slope, step.beta1, slope);
    const Lanes<T> variance = fma(load_row(second, i) - square, step.beta2, square);
    store_row(mean, first, i);
    store_row(variance, second, i);
    const Lanes<T> drawn_back = fma(load_row(anchors, i) - value, step.decay, value);
    store_row(fma(mean / (sqrt(variance) + step.epsilon), -step.rate, drawn_back), values, i);
  }
}

}  // namespace
}  // namespace rbfnet
