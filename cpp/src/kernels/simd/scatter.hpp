// The inner loops of the multipole sum and of its preconditioner. In the near field the sources go in the
// lanes, since a cube holds too few targets to fill them.
#pragma once

#include "kernels/scatter_kernels.hpp"
#include "kernels/simd/bases.hpp"
#include "kernels/simd/tile.hpp"

namespace rbfnet {
namespace {

using Row = Lanes<double>;
constexpr Index kWidth = kLanes<double>;

// Calls `use(j, gaps, response)` on each panel of sources.
template <Basis B, int Axes, class Use>
RBFNET_INLINE void for_each_panel(const NearSum& sum, Index target, Use use) {
  constexpr double kTiny = 1e-300;  // keeps an estimated root finite at distance 0
  const View<const double> sources = sum.sources;
  const double factor = sum.factor;
  double x[Axes];
  unrolled<Axes>([&](int f) { x[f] = f < sum.targets.rows ? sum.targets(f, target) : 0; });
  for (Index j = 0; j < sources.cols; j += kWidth) {
    Row gaps[Axes];
    unrolled<Axes>([&](int f) { gaps[f] = x[f] - Row::load(sources.data + f * sources.row_stride + j); });
    Row square = gaps[0] * gaps[0];
    unrolled<Axes - 1>([&](int f) { square = fma(gaps[f + 1], gaps[f + 1], square); });
    use(j, gaps, respond<B, SharedRoots>(fma(square, factor, kTiny)));
  }
}

template <Basis B, int Axes>
RBFNET_INLINE void sum_one_output(const NearSum& sum) {
  const double* weights = sum.weights.data;
  for (Index i = 0; i < sum.targets.cols; ++i) {
    Row total = 0;
    for_each_panel<B, Axes>(sum, i, [&](Index j, const Row*, const Response<double>& response) {
      total = fma(Row::load(weights + j), response.value, total);
    });
    sum.results(0, i) += total.sum();
  }
}

// The basis and its derivatives are written out once, and serve every output.
template <Basis B, int Axes = kMaxAxes>
RBFNET_INLINE void sum_many_outputs(const NearSum& sum) {
  const Index n_parts = sum.results.rows / sum.weights.rows;
  const double twice = 2 * sum.factor;
  alignas(64) double parts[1 + Axes][kMaxNearSources];
  for (Index i = 0; i < sum.targets.cols; ++i) {
    for_each_panel<B, Axes>(sum, i, [&](Index j, const Row* gaps, const Response<double>& response) {
      response.value.store(parts[0] + j);
      if (n_parts > 1)
        unrolled<Axes>([&](int f) { (gaps[f] * twice * response.slope).store(parts[1 + f] + j); });
    });
    for (Index o = 0; o < sum.weights.rows; ++o)
      for (Index p = 0; p < n_parts; ++p)
        sum.results(o * n_parts + p, i) += dot(&sum.weights(o, 0), parts[p], sum.sources.cols / kWidth);
  }
}

template <Basis B>
[[gnu::flatten]] void sum_near(const NearSum& sum) {
  if (sum.results.rows > 1) return sum_many_outputs<B>(sum);
  sum.targets.rows == 3 ? sum_one_output<B, 3>(sum) : sum_one_output<B, 2>(sum);
}

RBFNET_INLINE Row load_part(const double* from, Index count, double padding) {
  if (count >= kWidth) return Row::load(from);
  double part[kWidth];
  for (Index lane = 0; lane < kWidth; ++lane) part[lane] = lane < count ? from[lane] : padding;
  return Row::load(part);
}

// T₀ … T_degree of each coordinate of up to one panel of points. An absent axis has T₀ alone.
struct ChebyshevTable {
  RBFNET_INLINE explicit ChebyshevTable(const CubePoints& cube) : cube(cube), n_axes(int(cube.points.rows)) {
    for (int degree = 0; degree <= cube.degree; ++degree) firsts[degree] = term_count(n_axes, degree - 1);
    for (auto& t : rows) t[0] = 1;
  }

  RBFNET_INLINE void tabulate(Index first) {
    for (int f = 0; f < n_axes; ++f) {
      Row* t = rows[f];
      const Row x = load_part(&cube.points(f, first), cube.points.cols - first, cube.center[f]);
      t[1] = (x - cube.center[f]) * (1 / cube.half);
      for (int a = 2; a <= cube.degree; ++a) t[a] = fma(t[1] + t[1], t[a - 1], 0 - t[a - 2]);
    }
  }

  // Calls `use(b, c, length, term)` for each run of terms along the first axis; `term(a)` is an index.
  template <class Use>
  RBFNET_INLINE void for_each_run(Use use) const {
    for (int c = 0; c <= (n_axes > 2 ? cube.degree : 0); ++c)
      for (int b = 0; b <= (n_axes > 1 ? cube.degree - c : 0); ++b) {
        const int slot = term_slot(n_axes, b, c);
        use(b, c, cube.degree - b - c + 1, [&](int a) { return firsts[a + b + c] + slot; });
      }
  }

  const CubePoints cube;
  const int n_axes;
  int firsts[kMaxExpansionDegree + 1];  // the first term of each total degree
  Row rows[kMaxAxes][kMaxExpansionDegree + 1];
};

[[gnu::flatten]] void take_moments(const CubePoints& cube, const double* weights, double* moments) {
  ChebyshevTable table(cube);
  const int n_terms = term_count(table.n_axes, cube.degree);
  Vector<double> sums[kMaxTerms];
  for (int i = 0; i < n_terms; ++i) sums[i] = 0;
  for (Index first = 0; first < cube.points.cols; first += kWidth) {
    table.tabulate(first);
    const Row weight = load_part(weights + first, cube.points.cols - first, 0);
    table.for_each_run([&](int b, int c, int length, auto term) {
      const Row outer = weight * table.rows[1][b] * table.rows[2][c];
      for (int a = 0; a < length; ++a) {
        Vector<double> sum = sums[term(a)];
        unrolled<kVectors>(
            [&](int v) { sum = xsimd::fma(outer.vectors[v], table.rows[0][a].vectors[v], sum); });
        sums[term(a)] = sum;
      }
    });
  }
  for (int i = 0; i < n_terms; ++i) moments[i] = xsimd::reduce_add(sums[i]);
}

[[gnu::flatten]] void translate(const TranslationBatch& batch) {
  alignas(64) double moments[TranslationBatch::kMaxPairs][kMaxTerms],
      locals[TranslationBatch::kMaxPairs][kWidth];
  const Index n_terms = batch.depths[0];
  for (int i = 0; i < batch.n_pairs; ++i) {
    const auto& [places, signs] = *batch.symmetries[i];
    const double* __restrict from = batch.moments[i];
    for (Index t = 0; t < n_terms; ++t) moments[i][t] = from[places[t]];
    for (Index t = 0; t < n_terms; ++t) moments[i][t] *= signs[t];
  }
  for (Index p = 0; p < batch.n_panels; ++p) {
    const Index first = p * kWidth, count = n_terms - first < kWidth ? n_terms - first : kWidth;
    sweep(View<const double>{moments[0], batch.n_pairs, batch.depths[p], kMaxTerms}, batch.panels[p], kWidth,
          from_zero<double>, multiply_add<double>, [&](Index i, Row sum) {
            (sum * Row::load(batch.symmetries[i]->signs + first) * batch.factor).store(locals[i]);
          });
    for (int i = 0; i < batch.n_pairs; ++i) {
      const std::int16_t* places = batch.symmetries[i]->places + first;
      double* __restrict to = batch.locals[i];
      for (Index t = 0; t < count; ++t) to[places[t]] += locals[i][t];
    }
  }
}

[[gnu::flatten]] void add_expansion(const CubePoints& cube, const double* coefficients,
                                    View<double> results) {
  ChebyshevTable table(cube);
  Row slopes[kMaxExpansionDegree + 1];
  for (Index first = 0; first < cube.points.cols; first += kWidth) {
    table.tabulate(first);
    for (Index part = 0; part < results.rows; ++part) {
      const Row* factors[] = {table.rows[0], table.rows[1], table.rows[2]};
      if (part > 0) {
        const Row* t = factors[part - 1];
        slopes[0] = 0, slopes[1] = 1 / cube.half;
        for (int a = 2; a <= cube.degree; ++a)
          slopes[a] = fma(t[1] + t[1], slopes[a - 1], t[a - 1] * (2 / cube.half) - slopes[a - 2]);
        factors[part - 1] = slopes;
      }
      Row total = 0;
      table.for_each_run([&](int b, int c, int length, auto term) {
        Row run = 0;
        for (int a = 0; a < length; ++a) run = fma(coefficients[term(a)], factors[0][a], run);
        total = fma(run, factors[1][b] * factors[2][c], total);
      });
      double* out = results.data + part * results.row_stride + first;
      if (first + kWidth <= results.cols) {
        (Row::load(out) + total).store(out);
      } else {
        double values[kWidth];
        total.store(values);
        for (Index lane = 0; first + lane < results.cols; ++lane) out[lane] += values[lane];
      }
    }
  }
}

RBFNET_INLINE Row load_float_row(const float* from) {
  using Narrow [[gnu::vector_size(sizeof(Vector<double>) / 2)]] = float;
  using Wide [[gnu::vector_size(sizeof(Vector<double>))]] = double;
  Row row;
  unrolled<kVectors>([&](int v) {
    Narrow narrow;
    __builtin_memcpy(&narrow, from + v * Vector<double>::size, sizeof narrow);
#if XSIMD_WITH_AVX512F
    row.vectors[v] = Wide(_mm512_cvtps_pd(narrow));  // GCC would convert each half apart
#else
    row.vectors[v] = __builtin_bit_cast(Vector<double>, __builtin_convertvector(narrow, Wide));
#endif
  });
  return row;
}

[[gnu::flatten]] void apply_outer(const OuterProduct& z, const double* in, double* out) {
  for (Index i = 0; i < z.n_rows; i += kWidth) Row(0).store(out + i);
  for (const float* column = z.columns; column < z.columns + z.n_columns * z.n_rows; column += z.n_rows) {
    Row total = 0;
    for (Index i = 0; i < z.n_rows; i += kWidth)
      total = fma(load_float_row(column + i), Row::load(in + i), total);
    const double share = total.sum();
    for (Index i = 0; i < z.n_rows; i += kWidth)
      fma(load_float_row(column + i), share, Row::load(out + i)).store(out + i);
  }
}

template <int... B>
constexpr ScatterKernels make_scatter_kernels(std::integer_sequence<int, B...>) {
  return {{sum_near<Basis(B)>...}, take_moments, translate, add_expansion, apply_outer};
}

constexpr ScatterKernels kScatterKernels =
    make_scatter_kernels(std::make_integer_sequence<int, kBasisCount>{});

}  // namespace
}  // namespace rbfnet
