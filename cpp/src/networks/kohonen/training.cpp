#include "networks/kohonen/training.hpp"

#include <numeric>
#include <optional>

#include "cluster/lloyd.hpp"
#include "cluster/magnitude.hpp"
#include "networks/kohonen/online.hpp"
#include "networks/kohonen/start.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::kohonen {
namespace {

// Distance bounds compare all pairs of units, which pays from about this many rows for each.
constexpr Index kRowsPerUnitForBounds = 64;
// The schedule runs again each time that the rows seen have grown by this factor.
constexpr double kGrowthToRetrain = 1.2;

void check(const Table& X, const Options& options, Executor& executor) {
  require(X.rows() > 0, "X has 0 sample(s) while a minimum of 1 is required");
  require(X.cols() > 0, "X has 0 feature(s) (shape=(", X.rows(), ", 0)) while a minimum of 1 is required.");
  require_memory(48.0 * X.rows() + 112.0 * options.lattice.size() * (X.cols() + 8), "The Kohonen map",
                 "use a smaller shape or fewer rows");
  require_finite(X, "X", executor);
  require_finite(options.init, "init");
}

void rescale(State& state, int exponent) {
  cluster::rescale(state.weights.values(), exponent);
  cluster::rescale(state.voronoi.means.values(), exponent);
}

VoronoiMeans voronoi_of(const cluster::Lloyd& assignment) {
  return {assignment.means().points(), assignment.means().counts()};
}

// Adds each row to its winner's running mean.
void add_rows(const cluster::Rows& data, const Matrix<double>& weights, VoronoiMeans& voronoi,
              Executor& executor) {
  std::vector<cluster::Label> winners(data.size());
  cluster::match_all(data, weights, executor, [&](Index row, std::span<const cluster::Match> matches) {
    for (const cluster::Match& match : matches) winners[row++] = match.label;
  });
  std::vector<double> point(data.cols());
  for (Index row = 0; row < data.size(); ++row) {
    if (row % 1024 == 0) executor.checkpoint();
    data.read(row, point);
    cluster::absorb(voronoi.means.row(winners[row]), voronoi.counts[winners[row]], point, data.weight(row));
  }
}

VoronoiMeans assign_rows(const cluster::Rows& data, const Matrix<double>& weights, Executor& executor) {
  VoronoiMeans voronoi{{weights.rows(), weights.cols()}, {}};
  voronoi.counts.resize(weights.rows());
  add_rows(data, weights, voronoi, executor);
  return voronoi;
}

// An epoch is an iteration of k-means whose means are then blurred over the lattice.
void train_batch(const cluster::Rows& data, const Schedule& schedule, State& state, Executor& executor) {
  std::optional<cluster::Lloyd> bounded;
  if (data.size() >= kRowsPerUnitForBounds * state.lattice.size())
    bounded.emplace(data, state.weights, executor);
  for (Index epoch = 0; epoch < schedule.n_epochs; ++epoch, executor.checkpoint()) {
    if (bounded && epoch > 0) bounded->move_to(state.weights);
    state.voronoi = bounded ? voronoi_of(*bounded) : assign_rows(data, state.weights, executor);
    const double progress = schedule.n_epochs == 1 ? 1 : double(epoch) / (schedule.n_epochs - 1);
    move_to_neighborhood_means(state.lattice, schedule.radius(epoch, progress), state.voronoi, state.weights,
                               executor);
  }
}

Matrix<double> start(const cluster::Rows& data, const Options& options, int exponent, Random& random,
                     Executor& executor) {
  if (options.init.empty())
    return options.start == Start::pca ? principal_sheet(data, options.lattice, random, executor)
                                       : random_rows(data, options.lattice, random);
  Matrix<double> weights = options.init;
  cluster::rescale(weights.values(), exponent);
  return weights;
}

State train_anew(const cluster::Rows& data, const Options& options, int exponent, Executor& executor) {
  Random random(options.seed);
  State state{options.lattice, start(data, options, exponent, random, executor), {}, double(data.size())};
  if (options.method == Method::batch) {
    train_batch(data, options.schedule, state, executor);
  } else {
    train_online(data, options.lattice, options.schedule, state.weights, random, executor);
    state.voronoi = assign_rows(data, state.weights, executor);
  }
  return state;
}

// The Voronoi means stand in for the earlier rows. A map that had fewer of those than units may have
// collapsed, so it is initialised again.
void retrain(const cluster::Rows& data, const Options& options, int exponent, State& state,
             Executor& executor) {
  std::vector<Index> occupied;
  std::vector<double> counts(data.size(), 1);
  for (Index unit = 0; unit < state.lattice.size(); ++unit)
    if (state.voronoi.counts[unit] > 0)
      occupied.push_back(unit), counts.push_back(state.voronoi.counts[unit]);
  require_memory(8.0 * counts.size() * (data.cols() + 7), "A copy of X", "pass fewer rows at a time");
  Matrix<double> points(std::ssize(counts), data.cols());
  for (Index row = 0; row < data.size(); ++row) data.read(row, points.row(row));
  for (Index row = data.size(); const Index unit : occupied)
    std::ranges::copy(state.voronoi.means.row(unit), points.row(row++).begin());

  const cluster::Rows pooled(points, counts, executor);
  Random random(options.seed);
  if (state.n_trained < state.lattice.size() || occupied.size() < 3)
    state.weights = start(pooled, options, exponent, random, executor);
  train_batch(pooled, options.schedule, state, executor);
}

State train_further(const cluster::Rows& data, const Options& options, int exponent, State state,
                    Executor& executor) {
  rescale(state, exponent);
  const double n_seen =
      std::reduce(state.voronoi.counts.begin(), state.voronoi.counts.end(), double(data.size()));
  if (n_seen >= kGrowthToRetrain * state.n_trained) {
    retrain(data, options, exponent, state, executor);
    state.n_trained = n_seen;
  } else {
    add_rows(data, state.weights, state.voronoi, executor);
    move_to_neighborhood_means(state.lattice, options.schedule.final_radius, state.voronoi, state.weights,
                               executor);
  }
  return state;
}

}  // namespace

State train(const Table& X, const Options& options, const State* earlier, Executor& executor) {
  check(X, options, executor);
  const int exponent = cluster::safe_exponent(
      std::max(cluster::largest_magnitude(X, executor),
               cluster::largest_magnitude(earlier ? earlier->weights : options.init, executor)));
  const cluster::ScaledTable scaled(X, exponent);
  const cluster::Rows data(scaled.table(), {}, executor);
  State state = earlier ? train_further(data, options, exponent, *earlier, executor)
                        : train_anew(data, options, exponent, executor);
  rescale(state, -exponent);
  return state;
}

}  // namespace rbfnet::kohonen
