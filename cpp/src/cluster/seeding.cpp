// The textbook method reads all rows once per seed. Here the seeds are chosen within a pool, an importance
// sample of the rows, until they have removed most of its potential (Σ weight × squared distance). Only then
// are all rows measured again and a new pool drawn, so that small, distant groups are still found.
#include "cluster/seeding.hpp"

#include <cmath>
#include <numeric>

#include "cluster/nearest.hpp"

namespace rbfnet::cluster {
namespace {

constexpr Index kPoolRowsPerSeed = 8, kLeastPoolRows = 1024;
constexpr double kSpentPotential = 0.125;

struct Draw {
  Index row;
  double hits;
};

// Systematic sampling: `count` evenly spaced points along the running sum of `mass(row)`.
template <class Mass>
std::vector<Draw> draw_rows(Index n_rows, Mass mass, Index count, Random& random) {
  double total = 0;
  for (Index row = 0; row < n_rows; ++row) total += mass(row);
  std::vector<Draw> draws;
  if (total == 0) return draws;
  double position = random.uniform();
  for (Index row = 0; row < n_rows; ++row) {
    position += mass(row) / total * count;
    if (position < 1) continue;
    draws.push_back({row, std::floor(position)});
    position -= draws.back().hits;
  }
  return draws;
}

class Pool {
 public:
  Pool(const Rows& data, std::span<const Draw> draws, std::span<const double> distances)
      : data_(data),
        draws_(draws),
        n_panels_(ceil_div(std::ssize(draws), lanes_)),
        panels_(n_panels_ * data.cols(), lanes_),
        importance_(n_panels_ * lanes_),
        remaining_(n_panels_ * lanes_),
        panel_potentials_(n_panels_) {
    for (Index i = 0; i < std::ssize(draws); ++i) {
      data.table().visit([&](auto view) {
        for (Index j = 0; j < view.cols; ++j)
          panels_(i / lanes_ * view.cols + j, i % lanes_) = view(draws[i].row, j);
      });
      importance_[i] = draws[i].hits / distances[draws[i].row];
      remaining_[i] = draws[i].hits;
      panel_potentials_[i / lanes_] += draws[i].hits;
    }
  }

  double potential() const { return std::reduce(panel_potentials_.begin(), panel_potentials_.end()); }

  // Returns the trial row that lowers the potential most, and lowers it.
  Index take_best_of(Index n_trials, Random& random, Executor& executor) {
    std::vector<Index> trials(n_trials);
    const double total = potential();
    for (Index& row : trials) row = row_at(random.uniform() * total);
    try_seeds(data_.table().gather(trials), executor);

    std::vector<double> totals(n_trials);
    for (Index i = 0; i < n_panels_; ++i)
      for (Index t = 0; t < n_trials; ++t) totals[t] += trial_potentials_[i * n_trials + t];
    const Index best = std::ranges::min_element(totals) - totals.begin();
    for (Index i = 0; i < n_panels_; ++i) {
      std::copy_n(&outcomes_[(i * n_trials + best) * lanes_], lanes_, &remaining_[i * lanes_]);
      panel_potentials_[i] = trial_potentials_[i * n_trials + best];
    }
    return trials[best];
  }

 private:
  // The entry at which the running sum passes `position`, which is left relative to it. Never one of mass 0.
  static Index locate(std::span<const double> masses, double& position) {
    Index last = 0;
    for (Index i = 0; i < std::ssize(masses); ++i) {
      if (position < masses[i]) return i;
      if (masses[i] > 0) last = i;
      position -= masses[i];
    }
    return last;
  }

  Index row_at(double position) const {
    const Index first = locate(panel_potentials_, position) * lanes_;
    return draws_[first + locate(std::span(remaining_).subspan(first, lanes_), position)].row;
  }

  // What would remain of each row's potential, and of each panel's, under each seed.
  void try_seeds(const Matrix<double>& seeds, Executor& executor) {
    outcomes_.resize(n_panels_ * seeds.rows() * lanes_);
    trial_potentials_.resize(n_panels_ * seeds.rows());
    const auto subtract = kernels<double>().subtract;
    executor.for_each_range(n_panels_, 3.0 * lanes_ * seeds.size(), [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i) {
        double* tile = &outcomes_[i * seeds.rows() * lanes_];
        subtract({seeds, &panels_(i * seeds.cols(), 0), nullptr, &importance_[i * lanes_]}, Norm::euclidean,
                 LocalMetric::none, tile, lanes_, nullptr);
        for (Index t = 0; t < seeds.rows(); ++t, tile += lanes_) {
          for (Index lane = 0; lane < lanes_; ++lane)
            tile[lane] = std::min(remaining_[i * lanes_ + lane], tile[lane]);
          trial_potentials_[i * seeds.rows() + t] = std::reduce(tile, tile + lanes_);
        }
      }
    });
  }

  const Rows& data_;
  std::span<const Draw> draws_;
  Index lanes_ = kernels<double>().lanes, n_panels_;
  Matrix<double> panels_;
  Buffer<double> importance_, remaining_, panel_potentials_, outcomes_, trial_potentials_;
};

void lower_distances(const Rows& data, std::span<const Index> seeds, std::span<double> distances,
                     Executor& executor) {
  const Matrix<double> centers = data.table().gather(seeds);
  match_all(data, centers, executor, [&](Index first, std::span<const Match> matches) {
    for (Index row = first; const Match& match : matches) {
      distances[row] = std::min(distances[row], data.distance(row, centers.row(match.label).data()));
      ++row;
    }
  });
}

}  // namespace

std::vector<Index> choose_more_seeds(const Rows& data, std::vector<double> distances, Index count,
                                     Random& random, Executor& executor) {
  const Index pool_size = std::max(kLeastPoolRows, kPoolRowsPerSeed * count);
  const Index n_trials = 3 + Index(std::log(count + 1));
  const auto potential = [&](Index row) { return data.weight(row) * distances[row]; };
  std::vector<Index> seeds;
  while (std::ssize(seeds) < count) {
    const auto draws = draw_rows(data.size(), potential, pool_size, random);
    if (draws.empty()) break;
    Pool pool(data, draws, distances);
    const Index n_earlier = std::ssize(seeds);
    while (std::ssize(seeds) < count && pool.potential() > kSpentPotential * pool_size) {
      seeds.push_back(pool.take_best_of(n_trials, random, executor));
      executor.checkpoint();
    }
    if (std::ssize(seeds) < count)
      lower_distances(data, std::span(seeds).subspan(n_earlier), distances, executor);
  }
  return seeds;
}

std::vector<Index> choose_seeds(const Rows& data, Index count, Random& random, Executor& executor) {
  const auto draws =
      draw_rows(data.size(), [&](Index row) { return data.weight(row); }, kLeastPoolRows, random);
  double position = random.uniform() * (kLeastPoolRows - 1);
  const Index first =
      std::ranges::find_if(draws, [&](const Draw& draw) { return (position -= draw.hits) < 0; })->row;
  std::vector<double> distances(data.size(), INFINITY);
  lower_distances(data, {&first, 1}, distances, executor);
  auto seeds = choose_more_seeds(data, std::move(distances), count - 1, random, executor);
  seeds.insert(seeds.begin(), first);
  return seeds;
}

}  // namespace rbfnet::cluster
