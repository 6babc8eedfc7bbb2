// Weights that the caller gives, as they are or as a QUBO.
#include <cfloat>
#include <climits>
#include <cmath>
#include <numeric>

#include "networks/hopfield/hopfield.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::hopfield {
namespace {

// As fractions of the largest weight. The first allows for a pseudo-inverse computed in float32.
constexpr double kMaxAsymmetry = 1e-5, kMaxDiagonal = 1e-12;

const char* name_of(MatrixKind kind) { return kind == MatrixKind::qubo ? "Q" : "W"; }

// Turns one row of the caller's matrix into weights, and notes what the checks and the bias need.
struct Row {
  double weight(Index unit, Index other, double entry, double mirrored, MatrixKind kind) {
    if (other == unit) return diagonal = entry, 0;
    if (const double gap = std::abs(entry - mirrored); gap > asymmetry)
      asymmetry = gap, most_asymmetric = other;
    const double result = (entry + mirrored) * (kind == MatrixKind::qubo ? -0.25 : 0.5);
    sum += result, magnitude += std::abs(result), n_terms += result != 0;
    largest = std::max(largest, std::abs(result));
    return result;
  }

  double diagonal = 0, sum = 0, magnitude = 0, largest = 0, asymmetry = 0;
  Index n_terms = 0, most_asymmetric = 0;
};

void require_symmetric_without_diagonal(const std::vector<Row>& rows) {
  const double largest = std::ranges::max(rows, {}, &Row::largest).largest;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const Index j = rows[i].most_asymmetric;
    require(rows[i].asymmetry <= kMaxAsymmetry * largest, "W must be symmetric, but W[", i, ", ", j,
            "] and W[", j, ", ", i, "] differ by ", rows[i].asymmetry, "; for a triangle, pass W + W.T");
    require(std::abs(rows[i].diagonal) <= kMaxDiagonal * largest, "W must have a zero diagonal, but W[", i,
            ", ", i, "] is ", rows[i].diagonal);
  }
}

// Sets the bias and the tolerances, and returns the energy's offset.
double complete(ExplicitWeights& weights, const std::vector<Row>& rows, MatrixKind kind,
                std::span<const double> bias) {
  if (kind == MatrixKind::weights) require_symmetric_without_diagonal(rows);
  require_finite(View<const double>{bias.data(), std::ssize(bias), 1}, "bias");
  std::ranges::copy(bias, weights.bias.begin());
  double offset = 0, total = 0;
  for (Index i = 0; i < weights.size; ++i) {
    if (kind == MatrixKind::qubo) {
      weights.bias[i] += rows[i].sum - rows[i].diagonal / 2;
      offset += (rows[i].diagonal - rows[i].sum) / 2;
    }
    const double field_bound = rows[i].magnitude + std::abs(weights.bias[i]);
    weights.tolerances[i] = (rows[i].n_terms + 64) * DBL_EPSILON * field_bound;
    total += field_bound;
  }
  require(std::isfinite(8 * total), name_of(kind),
          " must give energies that fit in float64, but they overflow; scale it down");
  return offset;
}

void require_size(Index size, MatrixKind kind, std::span<const double> bias) {
  require(size > 0 && size <= INT_MAX - kMaxLanes, name_of(kind), " must have between 1 and ",
          INT_MAX - kMaxLanes, " rows, but has ", size);
  require(bias.empty() || std::ssize(bias) == size, "bias must have one value for each of the ", size,
          " units, but has ", bias.size());
}

// An entry as seen from its row or, mirrored, from its column.
struct Listing {
  Index other, entry;
  auto operator<=>(const Listing&) const = default;
};

// Each unit's listings, in order. Both units of a pair so add up its entries in the same order.
struct Listings {
  Listings(const Entries& matrix, MatrixKind kind, Executor& executor) : starts(matrix.size + 1) {
    const auto for_each_entry = [&](auto visit) {
      for (Index k = std::ssize(matrix.values); k-- > 0;) {
        if (k % 65536 == 0) executor.checkpoint();
        visit(k, matrix.rows[k], matrix.cols[k]);
      }
    };
    for_each_entry([&](Index k, Index i, Index j) {
      require(std::min(i, j) >= 0 && std::max(i, j) < matrix.size, name_of(kind), " must have indices below ",
              matrix.size, ", but has an entry in row ", i, ", column ", j);
      require(std::isfinite(matrix.values[k]), name_of(kind), " must be finite, but has ",
              std::isnan(matrix.values[k]) ? "NaN" : "infinity", " in row ", i, ", column ", j);
      ++starts[i], starts[j] += i != j;
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    items.resize(starts.back());
    for_each_entry([&](Index k, Index i, Index j) {
      items[--starts[i]] = {j, k};
      if (i != j) items[--starts[j]] = {i, k};
    });
    executor.for_each_range(matrix.size, 200.0 * items.size() / matrix.size, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i)
        std::sort(items.begin() + starts[i], items.begin() + starts[i + 1]);
    });
  }

  std::vector<Index> starts;
  std::vector<Listing> items;
};

}  // namespace

Network Network::from_matrix(const Table& matrix, MatrixKind kind, std::span<const double> bias,
                             Executor& executor) {
  constexpr Index kStep = 16;
  const Index n = matrix.rows();
  require(matrix.cols() == n, name_of(kind), " must be square, but has shape (", n, ", ", matrix.cols(), ")");
  require_size(n, kind, bias);
  require_memory(8.0 * n * n, "a dense matrix of weights", "pass a SciPy sparse matrix");
  require_finite(matrix, name_of(kind), executor);
  DenseWeights weights(n);
  std::vector<Row> rows(n);
  executor.for_each(ceil_div(n, kStep), 40.0 * n * n, [&](Index task) {
    const Range own = Range{0, n}.piece(task, kStep);
    matrix.visit([&](auto view) {
      copy(part(view.transposed(), own, {0, n}), part(weights.matrix.view(), own, {0, n}));
      for (Index i = own.begin; i < own.end; ++i) {
        Row row;
        for (Index j = 0; j < n; ++j)
          weights.matrix(i, j) = row.weight(i, j, view(i, j), weights.matrix(i, j), kind);
        rows[i] = row, weights.row_sums[i] = row.sum;
      }
    });
  });
  const double offset = complete(weights, rows, kind, bias);
  return {std::move(weights), offset};
}

Network Network::from_matrix(const Entries& matrix, MatrixKind kind, std::span<const double> bias,
                             Executor& executor) {
  const Index n = matrix.size;
  require_size(n, kind, bias);
  require(matrix.rows.size() == matrix.values.size() && matrix.cols.size() == matrix.values.size(),
          name_of(kind), " must have a row and a column for each of its ", matrix.values.size(), " values");
  require_memory(104.0 * n + 80.0 * matrix.values.size(), "a sparse matrix of weights", "use fewer units");
  const Listings listings(matrix, kind, executor);
  SparseWeights weights(n);
  std::vector<Row> rows(n);
  executor.for_each(n, 0, [&](Index i) {
    for (Index k = listings.starts[i], end = listings.starts[i + 1]; k < end;) {
      const Index j = listings.items[k].other;
      double entry = 0, mirrored = 0;
      for (; k < end && listings.items[k].other == j; ++k) {
        const Index source = listings.items[k].entry;
        (matrix.rows[source] == i ? entry : mirrored) += matrix.values[source];
      }
      weights.append(i, j, rows[i].weight(i, j, entry, mirrored, kind));
    }
    weights.end_row(i);
  });
  const double offset = complete(weights, rows, kind, bias);
  return {std::move(weights), offset};
}

}  // namespace rbfnet::hopfield
