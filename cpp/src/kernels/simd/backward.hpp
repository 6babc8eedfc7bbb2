// The chain rule through a squared distance, with rows in the lanes.
#pragma once

#include "kernels/simd/tile.hpp"

namespace rbfnet {
namespace {

// Euclidean and without mixing, each feature's derivative is one sum over the points, kept in registers.
template <bool IsDiagonal, class T>
RBFNET_INLINE void backward_by_feature(const Differences<T> terms, const T* slopes, T* by_rows) {
  const Index count = terms.points.rows, depth = terms.points.cols;
  for (Index k = 0; k < depth; ++k) {
    const Lanes<T> z = load_row(terms.panel, k);
    const auto step = [&](Lanes<T> sum, Index i) {
      const T factor = IsDiagonal ? terms.factors[i * depth + k] : terms.factors[i];
      const T square = IsDiagonal ? factor * factor : factor;
      return fma((z - terms.points(i, k)) * square, load_row(slopes, i), sum);
    };
    Lanes<T> even = 0, odd = 0;
    Index i = 0;
    for (; i + 1 < count; i += 2) even = step(even, i), odd = step(odd, i + 1);
    if (i < count) even = step(even, i);
    store_row(fma(even + odd, 2, load_row(by_rows, k)), by_rows, k);
  }
}

template <class T>
RBFNET_INLINE void backward_by_point(const Differences<T> terms, Norm norm, LocalMetric local,
                                     const T* slopes, T* by_rows, UnitPanel<T> grad_points, T* scratch) {
  const Index depth = terms.points.cols;
  const bool is_full = local == LocalMetric::full;
  const Index n_factors = factor_count(depth, local);
  T* differences = scratch;
  T* coordinates = scratch + depth * kLanes<T>;
  for (Index i = 0; i < terms.points.rows; ++i) {
    const T* factors = terms.factors + i * n_factors;
    const View<const T> matrix{factors, depth, depth};
    const T root = local <= LocalMetric::scalar ? xsimd::sqrt(Vector<T>(*factors)).first() : 0;
    const auto diagonal = [&](Index k) { return local == LocalMetric::diagonal ? factors[k] : root; };

    for (Index k = 0; k < depth; ++k) {
      const Lanes<T> difference = load_row(terms.panel, k) - terms.points(i, k);
      store_row(difference, differences, k);
      if (!is_full) store_row(difference * diagonal(k), coordinates, k);
    }
    if (is_full) product(matrix, differences, kLanes<T>, coordinates, kLanes<T>, Update::assign);

    // Each coordinate gives way to the derivative by it.
    Lanes<T> slope = load_row(slopes, i) * 2;
    if (norm == Norm::manhattan) {
      Lanes<T> length = 0;
      for (Index k = 0; k < depth; ++k) length = length + abs(load_row(coordinates, k));
      slope = slope * length;
    }
    for (Index k = 0; k < depth; ++k) {
      const Lanes<T> t = load_row(coordinates, k);
      store_row(norm == Norm::euclidean ? slope * t : if_less(0, t, slope) - if_less(t, 0, slope),
                coordinates, k);
    }

    const auto add_feature = [&](Index k, Lanes<T> derivative) {
      store_row(load_row(by_rows, k) + derivative, by_rows, k);
      if (grad_points.centers) grad_points.centers[i * depth + k] -= derivative.sum();
    };
    if (is_full) {
      sweep(matrix.transposed(), coordinates, kLanes<T>, from_zero<T>, multiply_add<T>, add_feature);
    } else {
      for (Index k = 0; k < depth; ++k) add_feature(k, load_row(coordinates, k) * diagonal(k));
    }
    if (!grad_points.factors) continue;
    T* grad_factor = grad_points.factors + i * n_factors;
    for (Index k = 0; k < depth; ++k)
      for (Index l = is_full ? 0 : k; l < (is_full ? depth : k + 1); ++l)
        *grad_factor++ += (load_row(coordinates, k) * load_row(differences, l)).sum();
  }
}

template <class T>
[[gnu::flatten]] void backward(const Differences<T>& terms, Norm norm, LocalMetric local, const T* slopes,
                               T* by_rows, UnitPanel<T> grad_points, T* scratch) {
  if (norm == Norm::manhattan || local == LocalMetric::full || grad_points.centers) {
    backward_by_point(terms, norm, local, slopes, by_rows, grad_points, scratch);
  } else if (local == LocalMetric::diagonal) {
    backward_by_feature<true>(terms, slopes, by_rows);
  } else {
    backward_by_feature<false>(terms, slopes, by_rows);
  }
}

template <class T>
void unlift(const T* panel, T* derivatives, Index count, LocalMetric local) {
  const auto add = [&](Index k, Index term, Lanes<T> partner) {
    store_row(fma(load_row(derivatives, term), partner, load_row(derivatives, k)), derivatives, k);
  };
  for (Index k = 0, term = count; k < count; ++k) {
    const Lanes<T> z = load_row(panel, k);
    if (local == LocalMetric::full) {
      for (Index l = 0; l <= k; ++l, ++term) add(k, term, load_row(panel, l)), add(l, term, z);
    } else {
      add(k, local == LocalMetric::diagonal ? term++ : term, z + z);
    }
  }
}

}  // namespace
}  // namespace rbfnet
