#include "interpolate/shepard.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::interpolate {
namespace {

Matrix<double> to_matrix(const Table& table) {
  return table.visit([](auto view) { return Matrix<double>(view); });
}

Matrix<double> checked_points(const Table& X, const Table& y, Executor& executor) {
  require(X.rows() > 0, "X has 0 sample(s) while a minimum of 1 is required");
  require(X.cols() > 0, "X has 0 feature(s) (shape=(", X.rows(), ", 0)) while a minimum of 1 is required.");
  require(y.rows() == X.rows(), "y must have a row for each of the ", X.rows(), " rows of X, but has ",
          y.rows());
  require_memory(8.0 * X.rows() * (3.0 * X.cols() + 2.0 * y.cols()), "Shepard's copy of the samples",
                 "use fewer rows");
  require_finite(X, "X", executor);
  require_finite(y, "y", executor);
  return to_matrix(X);
}

// Brings the largest coordinate to about 2¹⁰⁰: far queries need less room above it than near points need
// below.
double safe_scale(const Matrix<double>& points) {
  double largest = 0;
  for (const double coordinate : points.values()) largest = std::max(largest, std::abs(coordinate));
  // Beside one absurd coordinate, the squares of all ordinary distances would vanish.
  constexpr double kLeastShare = 1e-150;
  Index n_dwarfed = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    const double size = std::abs(std::ranges::max(points.row(i), {}, [](double x) { return std::abs(x); }));
    n_dwarfed += size > 0 && size < kLeastShare * largest;
  }
  require(2 * n_dwarfed <= points.rows(), "X must have no value ", 1 / kLeastShare,
          " times those of most rows, but has one of size ", largest);
  return largest > 0 ? std::ldexp(1, std::min(100 - std::ilogb(largest), 1000)) : 1;
}

Matrix<double> scaled(Matrix<double> points, double scale) {
  for (double& coordinate : points.values()) coordinate *= scale;
  return points;
}

}  // namespace

// Relative to the nearest, so that no power overflows.
void inverse_distance_weights(std::span<const neighbors::Neighbor> neighbors, double power,
                              std::span<double> weights) {
  const double least = std::ranges::min(neighbors, {}, &neighbors::Neighbor::square).square;
  double sum = 0;
  for (std::size_t i = 0; i < neighbors.size(); ++i) {
    const double ratio = neighbors[i].square == least ? 1 : least / neighbors[i].square;
    sum += weights[i] = power == 2 ? ratio : power == 1 ? std::sqrt(ratio) : std::pow(ratio, power / 2);
  }
  for (double& weight : weights) weight /= sum;
}

void weighted_sum(std::span<const neighbors::Neighbor> neighbors, View<const double> weights,
                  const Matrix<double>& values, View<double> out) {
  constexpr Index kBlock = 8;  // sums that stay in registers
  const auto sum_columns = [&]<Index Count>(Index first) {
    double sums[Count] = {};
    for (Index i = 0; i < weights.cols; ++i)
      for (Index j = 0; j < Count; ++j) sums[j] += weights(0, i) * values(neighbors[i].index, first + j);
    for (Index j = 0; j < Count; ++j) out(0, first + j) = sums[j];
  };
  Index column = 0;
  for (; column + kBlock <= out.cols; column += kBlock) sum_columns.operator()<kBlock>(column);
  for (; column < out.cols; ++column) sum_columns.operator()<1>(column);
}

Shepard::Shepard(const Table& X, const Table& y, Index n_neighbors, double power, Executor& executor)
    : points_(checked_points(X, y, executor)),
      values_(to_matrix(y)),
      n_neighbors_(std::min(n_neighbors, X.rows())),
      power_(power),
      scale_(safe_scale(points_)),
      search_(scaled(points_, scale_), executor) {
  average_duplicates(executor);
}

void Shepard::average_duplicates(Executor& executor) {
  const Index n = points_.rows();
  std::vector<Index> firsts(n), counts(n);
  executor.for_each_range(n, search_.work(1), [&](Index first, Index count) {
    std::vector<double> query(points_.cols());
    for (const Index i : search_.order().subspan(first, count)) {
      neighbors::Neighbor nearest;
      std::ranges::transform(points_.row(i), query.begin(), [&](double x) { return x * scale_; });
      search_.find(query, {&nearest, 1});
      firsts[i] = nearest.index;
    }
  });
  for (const Index first : firsts) ++counts[first];
  if (std::ranges::max(counts) == 1) return;
  place_means_ = Matrix<double>(n, values_.cols());
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j < values_.cols(); ++j) place_means_(firsts[i], j) += values_(i, j);
  for (Index i = 0; i < n; ++i)
    for (double& mean : place_means_.row(i)) mean /= std::max<Index>(counts[i], 1);
}

Matrix<double> Shepard::means_at(const Matrix<double>& queries, Executor& executor) const {
  const std::vector<Index> order = search_.order(queries, executor);
  Matrix<double> means(queries.rows(), values_.cols());
  const double work = search_.work(n_neighbors_) + 8.0 * n_neighbors_ * means.cols();
  executor.for_each_range(queries.rows(), work, [&](Index first, Index count) {
    std::vector<neighbors::Neighbor> nearest(n_neighbors_);
    Matrix<double> weights(1, n_neighbors_);
    for (Index i = first; i < first + count; ++i) {
      const Index row = order[i], soon = order[std::min(i + 4, queries.rows() - 1)];
      __builtin_prefetch(&queries(soon, 0));
      __builtin_prefetch(&means(soon, 0));
      search_.find(queries.row(row), nearest);
      if (nearest[0].square == 0) {
        std::ranges::copy((place_means_.empty() ? values_ : place_means_).row(nearest[0].index),
                          means.row(row).begin());
      } else {
        inverse_distance_weights(nearest, power_, weights.values());
        weighted_sum(nearest, weights, values_, means.view().row_range(row, 1));
      }
    }
  });
  return means;
}

template <class T>
void Shepard::predict(const Table& X, View<T> out, Executor& executor) const {
  constexpr Index kCellsAtOnce = 1 << 18;
  require_finite(X, "X", executor);
  const Index step = ceil_div(kCellsAtOnce, X.cols() + out.cols);
  for (Index first = 0; first < X.rows(); first += step, executor.checkpoint()) {
    const Index count = std::min(step, X.rows() - first);
    copy(means_at(scaled(to_matrix(X.row_range(first, count)), scale_), executor).view(),
         out.row_range(first, count));
  }
}

template void Shepard::predict(const Table&, View<float>, Executor&) const;
template void Shepard::predict(const Table&, View<double>, Executor&) const;

}  // namespace rbfnet::interpolate
