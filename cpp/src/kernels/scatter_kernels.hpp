// Kernels for sums over scattered points in 1 to 3 dimensions, and for their preconditioner.
// Points are columns here: a view has a contiguous row for each coordinate or output.
#pragma once

#include "kernels/basis.hpp"

namespace rbfnet {

inline constexpr int kMaxAxes = 3;
inline constexpr Index kMaxNearSources = 480;

// results += Σⱼ weightsⱼ · φ(factor · ‖target − sourceⱼ‖²)
struct NearSum {
  double factor;
  // In whole panels, at most kMaxNearSources wide. The sources have kMaxAxes rows, the unused ones zero.
  View<const double> sources, weights;
  View<const double> targets;
  // For each output its value, followed by its derivatives if there are rows for them.
  View<double> results;
};

// An expansion has a *term* T_a(x)·T_b(y)·T_c(z) for each product of Chebyshev polynomials up to a total
// degree. Lower totals come first, so that an expansion is cut short by dropping its end.
constexpr int term_count(int n_axes, int degree) {
  const int n = degree + 1;
  return n_axes == 1 ? n : n_axes == 2 ? n * (n + 1) / 2 : n * (n + 1) * (n + 2) / 6;
}
// A term's place among those of its total degree.
constexpr int term_slot(int n_axes, int b, int c) { return n_axes == 3 ? (b + c) * (b + c + 1) / 2 + c : b; }

constexpr int max_expansion_degree(int n_axes) { return n_axes == 3 ? 16 : 23; }
inline constexpr int kMaxExpansionDegree = max_expansion_degree(1);
inline constexpr int kMaxTerms = 1008;  // in whole panels
static_assert(kMaxTerms >= term_count(3, max_expansion_degree(3)));

// Some points of a cube, and the degree of an expansion on it.
struct CubePoints {
  View<const double> points;
  const double* center;
  double half;  // of the side
  int degree;
};

// The terms as they are seen after some axes are reflected and exchanged: term t is signs[t] times places[t].
struct Symmetry {
  std::int16_t places[kMaxTerms];
  double signs[kMaxTerms];
};

// locals += matrix · moments · factor, for each of some pairs of cubes, as each pair's symmetry sees them.
struct TranslationBatch {
  static constexpr int kMaxPairs = 8;

  // The matrix is transposed, and cut into panels, of which only the leading rows count.
  const double* const* panels;
  const std::int16_t* depths;  // how many, never rising
  int n_panels;
  double factor;
  int n_pairs;
  const double* moments[kMaxPairs];
  const Symmetry* symmetries[kMaxPairs];
  double* locals[kMaxPairs];
};

// A float32 matrix Z with contiguous columns of whole panel rows.
struct OuterProduct {
  const float* columns;
  Index n_rows, n_columns;
};

struct ScatterKernels {
  void (*sum_near[kBasisCount])(const NearSum& sum);
  // moments ← Σⱼ weightsⱼ · terms(pointⱼ)
  void (*take_moments)(const CubePoints& cube, const double* weights, double* moments);
  void (*translate)(const TranslationBatch& batch);
  // results += Σ coefficients · terms(point): the value, and its derivatives if there are rows for them.
  void (*add_expansion)(const CubePoints& cube, const double* coefficients, View<double> results);
  // out ← ZZᵀ · in
  void (*apply_outer)(const OuterProduct& z, const double* in, double* out);
};

}  // namespace rbfnet
