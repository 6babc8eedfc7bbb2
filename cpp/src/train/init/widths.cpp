#include "train/init/widths.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "linalg/panels.hpp"
#include "model/activations.hpp"
#include "neighbors/kd_tree.hpp"

namespace rbfnet::train {
namespace {

// Keeps the least positive values in a max-heap.
void offer(std::span<double> heap, double value) {
  if (value == 0 || value >= heap.front()) return;
  std::ranges::pop_heap(heap);
  heap.back() = value;
  std::ranges::push_heap(heap);
}

// Calls `visit(unit, ρ²)` with every centre's distance from every unit. No two threads have one unit at once.
template <class Visit>
void for_each_pair(model::Units units, Executor& executor, Visit visit) {
  const Index m = units.count();
  units.basis = Basis::linear;
  const model::Activations distances(units, false, executor);
  Matrix<double> squares(std::min(m, linalg::kBlockSide), m);
  for (Index first = 0; first < m; first += squares.rows()) {
    const Index count = std::min(squares.rows(), m - first);
    distances.write(Table(units.centers).row_range(first, count), squares.view(), true, executor);
    executor.for_each_range(m, 16.0 * count, [&](Index first_unit, Index n_units) {
      for (Index i = 0; i < count; ++i)
        for (Index j = first_unit; j < first_unit + n_units; ++j) visit(j, squares(i, j));
    });
  }
}

// A tree serves a Euclidean metric that all units share, and beats the product of all pairs only where there
// are many centres for the number of features.
bool suits_tree(const model::Units& units) {
  return units.norm == Norm::euclidean && units.sigma.rows() == 1 &&
         units.inv_cov.rows() <= units.n_features() && units.count() > 32 * std::exp2(units.n_features());
}

// The factor from squared distances in `coordinates` to ρ², measured between two centres far apart.
double square_factor(const model::Units& units, const Matrix<double>& coordinates, Executor& executor) {
  neighbors::Neighbor farthest{0, 0};
  for (Index i = 0; i < coordinates.rows(); ++i) {
    double square = 0;
    for (Index j = 0; j < coordinates.cols(); ++j)
      square += std::pow(coordinates(i, j) - coordinates(0, j), 2);
    farthest = std::max(farthest, {i, square});
  }
  model::Units pair = units;
  pair.centers = Table(units.centers).gather(std::array<Index, 2>{0, farthest.index});
  double square = 0;
  for_each_pair(pair, executor, [&](Index, double value) { square = std::max(square, value); });
  return square / farthest.square;
}

void search_tree(const model::Units& units, Matrix<double>& squares, Executor& executor) {
  const Matrix<double> coordinates = model::metric_coordinates(units, units.centers, executor);
  const double factor = square_factor(units, coordinates, executor);
  const neighbors::NeighborSearch search(coordinates, executor);
  executor.for_each_range(squares.rows(), search.work(squares.cols()), [&](Index first, Index count) {
    std::vector<neighbors::Neighbor> nearest(squares.cols());
    for (const Index unit : search.order().subspan(first, count))
      std::ranges::transform(search.find_apart(coordinates.row(unit), nearest), squares.row(unit).begin(),
                             [&](const neighbors::Neighbor& neighbor) { return factor * neighbor.square; });
  });
}

}  // namespace

std::vector<double> neighbor_distances(const model::Units& units, Index n_neighbors, Executor& executor) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  const Index m = units.count();
  Matrix<double> squares(m, std::min(n_neighbors, m), kNone);
  if (suits_tree(units))
    search_tree(units, squares, executor);
  else
    for_each_pair(units, executor, [&](Index unit, double square) { offer(squares.row(unit), square); });
  std::vector<double> distances(m);
  for (Index j = 0; j < m; ++j) {
    double sum = 0, count = 0;
    for (const double square : squares.row(j))
      if (square != kNone) sum += square, ++count;
    distances[j] = count > 0 ? std::sqrt(sum / count) : 1;
  }
  return distances;
}

double diameter(const model::Units& units, Executor& executor) {
  std::vector<double> farthest(units.count());
  for_each_pair(units, executor,
                [&](Index unit, double square) { farthest[unit] = std::max(farthest[unit], square); });
  const double square = std::ranges::max(farthest);
  return square > 0 ? std::sqrt(square) : 1;
}

model::Units widened(model::Units units, std::span<const double> factors) {
  Matrix<double> sigma(std::max(units.sigma.rows(), std::ssize(factors)), units.sigma.cols());
  for (Index j = 0; j < sigma.rows(); ++j)
    for (Index k = 0; k < sigma.cols(); ++k)
      sigma(j, k) = units.width(j, k) * factors[factors.size() > 1 ? j : 0];
  units.sigma = std::move(sigma);
  return units;
}

}  // namespace rbfnet::train
