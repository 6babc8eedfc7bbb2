#include "networks/kohonen/kohonen.hpp"

#include <cmath>
#include <numeric>

#include "cluster/magnitude.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::kohonen {
namespace {

// The state may come from a file.
State checked(State state) {
  const auto& [lattice, weights, voronoi, n_trained] = state;
  require(weights.rows() == lattice.size() && weights.cols() > 0 && voronoi.means.rows() == weights.rows() &&
              voronoi.means.cols() == weights.cols() && std::ssize(voronoi.counts) == weights.rows(),
          "weights, means and counts must have a row for each of the ", lattice.size(), " units");
  require_finite(weights, "weights");
  require_finite(voronoi.means, "means");
  const auto [least, most] = std::ranges::minmax(voronoi.counts);
  require(least >= 0 && most >= 1 && std::reduce(voronoi.counts.begin(), voronoi.counts.end()) < 0x1p63 &&
              n_trained >= 1,
          "counts and n_trained must be numbers of rows");
  return state;
}

void require_rows(const Table& X) {
  require(X.rows() > 0, "X has 0 sample(s) while a minimum of 1 is required");
}

}  // namespace

Map::Map(State state, Executor& executor)
    : state_(checked(std::move(state))),
      exponent_(cluster::safe_exponent(cluster::largest_magnitude(state_.weights, executor))),
      units_(state_.weights) {
  cluster::rescale(units_.values(), exponent_);
  candidates_ = cluster::Candidates(units_);
}

// Calls `use(data, row, winner, find_runner_up)`, from any thread.
template <class Use>
void Map::for_each_winner(const Table& X, Executor& executor, Use use) const {
  require_finite(X, "X", executor);
  const cluster::ScaledTable scaled(X, exponent_);
  const cluster::Rows data(scaled.table(), {}, executor);
  cluster::search_all(
      data, units_.rows(), executor, [&](cluster::Search& search, std::span<const Index> rows) {
        const auto matches = search.find(data, rows, candidates_);
        for (Index i = 0; i < std::ssize(rows); ++i)
          use(data, rows[i], matches[i].label, [&] { return search.runner_up(data, rows, i, candidates_); });
      });
}

void Map::predict(const Table& X, std::span<Index> winners, Executor& executor) const {
  for_each_winner(X, executor, [&](const cluster::Rows&, Index row, cluster::Label winner, auto) {
    winners[row] = winner;
  });
}

double Map::quantization_error(const Table& X, Executor& executor) const {
  require_rows(X);
  std::vector<double> distances(X.rows());
  for_each_winner(X, executor, [&](const cluster::Rows& data, Index row, cluster::Label winner, auto) {
    distances[row] = std::sqrt(data.distance(row, units_.row(winner).data()));
  });
  return std::ldexp(std::reduce(distances.begin(), distances.end()) / X.rows(), -exponent_);
}

double Map::topographic_error(const Table& X, Executor& executor) const {
  require_rows(X);
  std::vector<char> is_torn(X.rows());
  for_each_winner(
      X, executor, [&](const cluster::Rows&, Index row, cluster::Label winner, auto find_runner_up) {
        is_torn[row] = units_.rows() > 1 && !state_.lattice.are_adjacent(winner, find_runner_up());
      });
  return units_.rows() > 1 ? double(std::ranges::count(is_torn, 1)) / X.rows() : NAN;
}

std::vector<double> Map::u_matrix(Executor& executor) const {
  const cluster::Rows units(units_);
  std::vector<double> heights(units.size());
  executor.for_each_range(units.size(), 8 * units.work_per_row(), [&](Index first, Index count) {
    for (Index unit = first; unit < first + count; ++unit) {
      const std::vector<Index> adjacent = state_.lattice.adjacent_to(unit);
      for (const Index other : adjacent)
        heights[unit] += std::sqrt(units.distance(other, units_.row(unit).data())) / adjacent.size();
    }
  });
  cluster::rescale(heights, -exponent_);
  return heights;
}

}  // namespace rbfnet::kohonen
