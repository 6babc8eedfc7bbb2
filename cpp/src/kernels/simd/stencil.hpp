// Small saddle-point systems, one in each lane. Lanes cannot pivot apart, so the constraint is projected out,
// which leaves a matrix for Cholesky.
#pragma once

#include "kernels/simd/lanes.hpp"

namespace rbfnet {
namespace {

using Doubles = Lanes<double>;

template <class Pointer>
RBFNET_INLINE Pointer rows_on(Pointer panel, Index count) {
  return panel + count * kLanes<double>;
}

RBFNET_INLINE Doubles inner(const double* a, const double* b, Index count) {
  Doubles sum = 0;
  for (Index i = 0; i < count; ++i) sum = fma(load_row(a, i), load_row(b, i), sum);
  return sum;
}

RBFNET_INLINE void add_multiple(double* to, Doubles factor, const double* from, Index count) {
  for (Index i = 0; i < count; ++i) store_row(fma(factor, load_row(from, i), load_row(to, i)), to, i);
}

RBFNET_INLINE double* term(const SaddleSystems& systems, Index t) {
  return rows_on(systems.terms, t * (systems.size + systems.n_sides));
}

// Takes the first `n_terms` columns of Q out of a vector, which may go on beyond `size` to `length`.
void project_out(const SaddleSystems& systems, Index n_terms, double* vector, Index length) {
  for (Index t = 0; t < n_terms; ++t)
    add_multiple(vector, 0 - inner(term(systems, t), vector, systems.size), term(systems, t), length);
}

void pair_squares(const double* points, Index count, Index n_features, double factor, double* out) {
  for (Index i = 0; i < count; ++i)
    for (Index j = 0; j <= i; ++j) {
      Doubles square = 0;
      for (Index f = 0; f < n_features; ++f) {
        const Doubles gap = load_row(points, i * n_features + f) - load_row(points, j * n_features + f);
        square = fma(gap, gap, square);
      }
      store_row(square * factor, out, packed_row(i) + j);
    }
}

// Gram-Schmidt, twice over.
void orthonormalize(const SaddleSystems& systems, const double* least_share, double* is_whole) {
  const Doubles share = Doubles::load(least_share);
  const Index length = systems.size + systems.n_sides;
  Doubles whole = 1;
  for (Index t = 0; t < systems.n_terms; ++t) {
    double* column = term(systems, t);
    const Doubles least = inner(column, column, systems.size) * (share * share);
    for (int pass = 0; pass < 2; ++pass) project_out(systems, t, column, length);
    const Doubles square = inner(column, column, systems.size),
                  factor = if_less(least, square, 1 / sqrt(square));
    whole = if_less(least, square, whole);
    for (Index i = 0; i < length; ++i) store_row(load_row(column, i) * factor, column, i);
  }
  whole.store(is_whole);
}

// out ← K·vector
void multiply_packed(const double* matrix, Index size, const double* vector, double* out) {
  for (Index i = 0; i < size; ++i) {
    const double* row = rows_on(matrix, packed_row(i));
    store_row(inner(row, vector, i + 1), out, i);
    add_multiple(out, load_row(vector, i), row, i);
  }
}

// K ← (I − QQᵀ)K(I − QQᵀ) + scale·QQᵀ, as K − QVᵀ − VQᵀ. `images` holds KQ, and then V.
void project_matrix(const SaddleSystems& systems, Doubles scale, double* images) {
  const Index n = systems.size;
  for (Index t = 0; t < systems.n_terms; ++t) {
    const double* q = term(systems, t);
    double* v = rows_on(images, t * n);
    project_out(systems, t, v, n);
    add_multiple(v, (inner(q, v, n) + scale) * -0.5, q, n);
    for (Index i = 0; i < n; ++i) {
      double* row = rows_on(systems.matrix, packed_row(i));
      const Doubles q_i = 0 - load_row(q, i), v_i = 0 - load_row(v, i);
      for (Index j = 0; j <= i; ++j)
        store_row(fma(q_i, load_row(v, j), fma(v_i, load_row(q, j), load_row(row, j))), row, j);
    }
  }
}

// Finishes `Count` entries of a column of the factor, from row `first` down.
template <int Count>
RBFNET_INLINE void eliminate(double* matrix, Index first, Index column) {
  const double* top = rows_on(matrix, packed_row(column));
  double* rows[Count];
  Doubles sums[Count];
  unrolled<Count>([&](int r) { rows[r] = rows_on(matrix, packed_row(first + r)), sums[r] = 0; });
  for (Index j = 0; j < column; ++j) {
    const Doubles shared = load_row(top, j);
    unrolled<Count>([&](int r) { sums[r] = fma(shared, load_row(rows[r], j), sums[r]); });
  }
  unrolled<Count>([&](int r) {
    store_row((load_row(rows[r], column) - sums[r]) * load_row(top, column), rows[r], column);
  });
}

// Cholesky in place, with the reciprocals on the diagonal. Returns 1 where every pivot exceeded `least`.
Doubles factor_packed(double* matrix, Index size, Doubles least) {
  constexpr int kRows = 4;
  Doubles is_definite = 1;
  for (Index j = 0; j < size; ++j) {
    double* row = rows_on(matrix, packed_row(j));
    const Doubles pivot = load_row(row, j) - inner(row, row, j);
    is_definite = if_less(least, pivot, is_definite);
    store_row(1 / sqrt(pivot), row, j);
    Index i = j + 1;
    for (; i + kRows <= size; i += kRows) eliminate<kRows>(matrix, i, j);
    for (; i < size; ++i) eliminate<1>(matrix, i, j);
  }
  return is_definite;
}

void substitute(const double* factor, Index size, double* x) {
  for (Index i = 0; i < size; ++i) {
    const double* row = rows_on(factor, packed_row(i));
    store_row((load_row(x, i) - inner(row, x, i)) * load_row(row, i), x, i);
  }
  for (Index i = size - 1; i >= 0; --i) {
    const double* row = rows_on(factor, packed_row(i));
    const Doubles solved = load_row(x, i) * load_row(row, i);
    store_row(solved, x, i);
    add_multiple(x, 0 - solved, row, i);
  }
}

// w = Qc + v, where v is orthogonal to Q and solves the projected system for b − KQc.
void solve_saddles(const SaddleSystems& systems, double* weights, double* is_solved, double* scratch) {
  constexpr double kLeastPivot = 1e-14;
  const Index n = systems.size;
  Doubles scale = 1e-150;
  for (Index i = 0; i < packed_row(n); ++i) scale = max(scale, abs(load_row(systems.matrix, i)));
  for (Index i = 0; i < systems.n_sides * n; ++i) store_row(load_row(systems.sides, i), weights, i);
  for (Index t = 0; t < systems.n_terms; ++t) {
    double* image = rows_on(scratch, t * n);
    multiply_packed(systems.matrix, n, term(systems, t), image);
    for (Index s = 0; s < systems.n_sides; ++s)
      add_multiple(rows_on(weights, s * n), 0 - load_row(term(systems, t), n + s), image, n);
  }
  project_matrix(systems, scale, scratch);
  factor_packed(systems.matrix, n, scale * kLeastPivot).store(is_solved);
  for (Index s = 0; s < systems.n_sides; ++s) {
    double* w = rows_on(weights, s * n);
    project_out(systems, systems.n_terms, w, n);
    substitute(systems.matrix, n, w);
    project_out(systems, systems.n_terms, w, n);
    for (Index t = 0; t < systems.n_terms; ++t)
      add_multiple(w, load_row(term(systems, t), n + s), term(systems, t), n);
  }
}

}  // namespace
}  // namespace rbfnet
