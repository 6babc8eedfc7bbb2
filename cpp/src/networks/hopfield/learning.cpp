// Weights that store patterns.
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"
#include "lstsq/gram.hpp"
#include "networks/hopfield/hopfield.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::hopfield {
namespace {

constexpr double kMaxCondition = 1e5;  // of the overlaps, whose Cholesky factor then leaves errors of 10⁻¹¹
constexpr double kProjectionError = 1e-10;
constexpr double kDependence = 1e-7;  // a pattern that the others reproduce to this fraction adds nothing

// L⁻¹ · patterns, where LLᵀ holds their overlaps; empty unless the patterns are clearly independent.
Matrix<double> basis_by_cholesky(const Table& patterns, Executor& executor) {
  const Index p = patterns.rows(), n = patterns.cols(), lanes = kernels<double>().lanes;
  if (p > n) return {};
  const Table units = patterns.visit([](auto view) { return Table(view.transposed()); });
  const auto fill = [&](Index first, Index count, lstsq::DesignBlock& block) {
    block.put(0, 0, units.row_range(first, count));
  };
  const linalg::Cholesky overlaps(lstsq::normal_equations({n, p, 0, fill}, executor).gram, executor);
  if (!(overlaps.condition() < kMaxCondition)) return {};
  Matrix<double> basis(p, n);
  executor.run(ceil_div(n, lanes), double(n) * p * p, [&](Executor::Tasks& tasks) {
    Matrix<double> panel(p, lanes);
    while (const auto task = tasks.next()) {
      const Range own = Range{0, n}.piece(*task, lanes);
      const View<double> used = panel.view().col_range(0, own.size());
      patterns.visit([&](auto view) { copy(view.col_range(own.begin, own.size()), used); });
      overlaps.upper().forward(panel.data());
      copy(used, basis.view().col_range(own.begin, own.size()));
    }
  });
  return basis;
}

// Gram-Schmidt, which fills the first rows of `basis` and returns their number.
Index orthonormalize(const Table& patterns, Matrix<double>& basis, Executor& executor) {
  const Kernels<double>& simd = kernels<double>();
  const Index n = patterns.cols(), n_strips = basis.cols() / simd.lanes;
  Index rank = 0;
  for (Index i = 0; i < patterns.rows() && rank < n; ++i) {
    executor.checkpoint();
    double* rest = &basis(rank, 0);
    patterns.visit([&](auto view) { copy(view.row_range(i, 1), View<double>{rest, 1, n}); });
    const double least = kDependence * kDependence * n;
    double square = n, before;
    do {  // again after cancellation, which spoils orthogonality
      for (Index k = 0; k < rank; ++k)
        spin_kernels<double>().add_scaled(-simd.dot(&basis(k, 0), rest, n_strips), &basis(k, 0), n_strips,
                                          rest);
      before = std::exchange(square, simd.dot(rest, rest, n_strips));
    } while (square > least && square < before / 4);
    if (square <= least) continue;
    for (double& value : basis.row(rank++)) value /= std::sqrt(square);
  }
  return rank;
}

PatternWeights<double> projection_onto(const Table& patterns, Executor& executor) {
  const Index n = patterns.cols();
  Matrix<double> basis = basis_by_cholesky(patterns, executor);
  Index rank = basis.rows();
  if (rank == 0) {
    basis = Matrix<double>(std::min(patterns.rows(), n), round_up(n, kMaxLanes));
    rank = orthonormalize(patterns, basis, executor);
  }
  PatternWeights<double> weights(part(std::as_const(basis).view(), {0, rank}, {0, n}), 1, executor);
  for (Index unit = 0; unit < n; ++unit)
    weights.tolerances[unit] = kProjectionError * std::sqrt(weights.self[unit] * n);
  return weights;
}

}  // namespace

Network Network::from_patterns(const Table& patterns, LearningRule rule, Executor& executor) {
  const Index p = patterns.rows(), n = patterns.cols();
  require(p > 0 && n > 0, "patterns must not be empty, but has shape (", p, ", ", n, ")");
  require_memory(24.0 * (p + kMaxLanes) * (n + kMaxLanes), "storing the patterns",
                 "use fewer or shorter ones");
  executor.for_each_range(p, 16.0 * n, [&](Index first, Index count) {
    require_spins(patterns, {first, first + count}, "patterns", false);
  });
  if (rule == LearningRule::projection) return {projection_onto(patterns, executor)};
  // Hebb's fields are whole numbers up to p · n, so they are exact, and float32 often holds them.
  if (p * n < 1 << 24) return {PatternWeights<float>(patterns, 1.0 / n, executor)};
  return {PatternWeights<double>(patterns, 1.0 / n, executor)};
}

}  // namespace rbfnet::hopfield
