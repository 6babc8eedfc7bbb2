// The kernels of hessian_kernels.hpp.
#pragma once

#include <numbers>

#include "kernels/hessian_kernels.hpp"
#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {
namespace second_order {

using Row = Lanes<double>;

void measure(const Differences<double>& terms, Norm norm, LocalMetric local, Basis basis, double* tile,
             double* directions, double* scratch) {
  const Index rank = terms.points.cols, n_factors = factor_count(rank, local);
  const bool is_full = local == LocalMetric::full, is_manhattan = norm == Norm::manhattan;
  for (Index j = 0; j < terms.points.rows; ++j, directions += rank * kLanes<double>) {
    const double* factors = terms.factors + j * n_factors;
    const auto difference = [&](Index a) { return load_row(terms.panel, a) - terms.points(j, a); };
    Row length = 0.0;
    // Adds a component of F(z − c) to the length, and returns its part in the direction.
    const auto include = [&](Row y) {
      length = is_manhattan ? length + abs(y) : fma(y, y, length);
      return is_manhattan ? if_less(0.0, y, 1.0) - if_less(y, 0.0, 1.0) : y;
    };
    for (Index a = 0; a < rank && !is_full; ++a) {
      const double factor = factors[n_factors > 1 ? a : 0];
      store_row(include(difference(a) * factor) * factor, directions, a);
    }
    for (Index a = 0; a < rank && is_full; ++a) {
      Row y = 0.0;
      for (Index b = 0; b < rank; ++b) y = fma(factors[a * rank + b], difference(b), y);
      store_row(include(y), scratch, a);
    }
    for (Index b = 0; b < rank && is_full; ++b) {
      Row g = 0.0;
      for (Index a = 0; a < rank; ++a) g = fma(factors[a * rank + b], load_row(scratch, a), g);
      store_row(g, directions, b);
    }
    store_row((is_manhattan ? length * length : length) * argument_scale(basis), tile, j);
  }
}

// d²φ/du², from u = ρ² > 0 and dφ/du. It is proportional to the latter wherever a basis can be normalised.
RBFNET_INLINE Row curvature(Basis basis, Row u, Row slope) {
  switch (basis) {
    case Basis::gaussian: return slope * -0.5;
    case Basis::multiquadric: return slope * -0.5 / (u + 1.0);
    case Basis::inverse_multiquadric: return slope * -1.5 / (u + 1.0);
    case Basis::thin_plate: return 0.5 / u;
    case Basis::cauchy: return slope * -2.0 / (u + 1.0);
    case Basis::hypersphere: return 0.0;
    case Basis::linear: return slope * -0.5 / u;
    case Basis::cubic: return slope * 0.5 / u;
    case Basis::quintic: return slope * 1.5 / u;
    case Basis::exponential: return slope * -0.5 * (sqrt(u) + 1.0) / u;
    case Basis::matern32: return slope * (-std::numbers::sqrt3 / 2) / sqrt(u);
    case Basis::matern52: return slope * -2.5 / (sqrt(u * 5.0) + 1.0);
    case Basis::wendland_c2: return if_less(u, 1.0 - 1e-15, slope * -1.5 / (sqrt(u) - u));
  }
  return 0.0;
}

void bend(Basis basis, Norm norm, const double* arguments, Index count, double* slopes, double* bends) {
  const double scale = argument_scale(basis);
  for (Index j = 0; j < count; ++j) {
    const Row u = min(load_row(arguments, j) * (1 / scale), 1e300);
    Row slope = load_row(slopes, j) * scale;
    if (basis == Basis::thin_plate) slope = if_less(0.0, u, slope);
    const Row second = if_less(1e-200, u, curvature(basis, u, slope)) * 4.0;
    store_row(norm == Norm::manhattan ? fma(second, u, slope * 2.0) : second, bends, j);
    store_row(norm == Norm::manhattan ? slope * sqrt(u) * 2.0 : slope * 2.0, slopes, j);
  }
}

// out[b] += Σⱼ factors[j] · gⱼ[b], for b from `first` up to `end`. Several b share each load of a factor.
template <int Width = 3>
RBFNET_INLINE void add_combination(const double* directions, const double* factors, Index count, Index rank,
                                   Index first, Index end, double* out) {
  for (; first + Width <= end; first += Width) {
    Row sums[Width];
    unrolled<Width>([&](int b) { sums[b] = load_row(out, first + b); });
    for (Index j = 0; j < count; ++j) {
      const Row factor = load_row(factors, j);
      unrolled<Width>(
          [&](int b) { sums[b] = fma(factor, load_row(directions, j * rank + first + b), sums[b]); });
    }
    unrolled<Width>([&](int b) { store_row(sums[b], out, first + b); });
  }
  if constexpr (Width > 1) add_combination<Width - 1>(directions, factors, count, rank, first, end, out);
}

void accumulate(const double* directions, const double* slopes, const double* bends, Index count, Index rank,
                double* gradient, double* hessian, double* scratch) {
  add_combination(directions, slopes, count, rank, 0, rank, gradient);
  for (Index a = 0; a < rank; ++a) {
    for (Index j = 0; j < count; ++j)
      store_row(load_row(bends, j) * load_row(directions, j * rank + a), scratch, j);
    add_combination(directions, scratch, count, rank, 0, a + 1, hessian + a * rank * kLanes<double>);
  }
}

}  // namespace second_order

constexpr HessianKernels kHessianKernels = {second_order::measure, second_order::bend,
                                            second_order::accumulate};

}  // namespace
}  // namespace rbfnet
