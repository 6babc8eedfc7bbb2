// Restarts go in the lanes, so a panel of them shares every load of a weight. Fields are summed afresh at
// each visit, and therefore never drift.
#include "networks/hopfield/annealing.hpp"

#include <cmath>
#include <limits>
#include <mutex>

#include "networks/hopfield/annealing_schedule.hpp"
#include "runtime/host.hpp"
#include "runtime/random.hpp"

namespace rbfnet::hopfield {
namespace {

template <class T>
void randomize(std::span<T> spins, Random& random) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < spins.size(); ++i, bits >>= 1) {
    if (i % 64 == 0) bits = random.bits();
    spins[i] = T(2 * int(bits & 1) - 1);
  }
}

// Sweeps at zero temperature, nearly always to a local minimum. A chain can take a sweep for each unit, and
// is left to `finish`.
Matrix<double> quench(const Network& network, const Table& starts, Executor& executor) {
  constexpr Index kMaxSweeps = 50;
  Matrix<double> states(starts.rows(), starts.cols());
  std::vector<Index> periods(starts.rows());
  network.recall(starts, RecallMode::async, kMaxSweeps, states.view(), periods.data(), executor);
  return states;
}

// Descends to a local minimum, revisiting the neighbours of each unit that flips.
std::vector<double> finish(const SparseWeights& weights, std::vector<double> state, Executor& executor) {
  std::vector<double> fields(weights.size);
  weights.summarize({state.data(), 1, weights.size}, {fields.data(), 1, weights.size}, executor);
  const auto is_unstable = [&](Index unit) { return state[unit] * fields[unit] < -weights.tolerances[unit]; };
  std::vector<Index> waiting(weights.size);
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    const Index unit = waiting.back();
    waiting.pop_back();
    if (!is_unstable(unit)) continue;
    executor.checkpoint();
    state[unit] = -state[unit];
    weights.change(unit, 2 * state[unit], fields.data());
    for (Index k = weights.starts[unit]; k < weights.starts[unit + 1]; ++k)
      if (is_unstable(weights.units[k])) waiting.push_back(weights.units[k]);
  }
  return state;
}

// The sizes of some linked units' fields at a local minimum, in order and without zeros. They tell at which
// temperatures units freeze. The weights alone would not, since those of a constraint cancel against the
// bias.
std::vector<double> resting_fields(const Network& network, const SparseWeights& weights, Executor& executor) {
  constexpr Index kMaxCount = 4096;
  Random random(0);
  Matrix<double> start(1, weights.size), fields(1, weights.size);
  randomize(start.values(), random);
  weights.summarize(quench(network, start, executor), fields.view(), executor);
  std::vector<double> sizes;
  for (Index i = 0; i < weights.size; ++i)
    if (weights.starts[i] < weights.starts[i + 1] && std::abs(fields(0, i)) > weights.tolerances[i])
      sizes.push_back(std::abs(fields(0, i)));
  if (const Index count = std::ssize(sizes); count > kMaxCount) {
    for (Index i = 0; i < kMaxCount; ++i) std::swap(sizes[i], sizes[i + random.below(count - i)]);
    sizes.resize(kMaxCount);
  }
  std::ranges::sort(sizes);
  return sizes;
}

// Metropolis thresholds: the exponential distribution's quantiles, shuffled, with one panel row repeated at
// the end. One in eight refuses any flip: if flips of zero cost were certain, a chain's domain walls would
// all move with the sweep and never annihilate.
template <class T>
const std::vector<T>& exponential_draws() {
  static const std::vector<T> table = [] {
    constexpr Index kCount = Index(1) << Heat<T>::kTableBits;
    const std::vector<Index> order = Random(0).permutation(kCount);
    std::vector<T> draws(kCount + kMaxLanes);
    for (Index i = 0; i < std::ssize(draws); ++i) {
      const double quantile = (order[i % kCount] + 0.5) / (kCount * 7 / 8);
      draws[i] = quantile < 1 ? T(-std::log(quantile)) : -std::numeric_limits<T>::infinity();
    }
    return draws;
  }();
  return table;
}

template <class T>
class Annealer {
 public:
  Annealer(const SparseWeights& weights, const AnnealingSchedule& schedule)
      : weights_(weights), schedule_(schedule), values_(weights.values.size()), bias_(weights.size) {
    const auto scaled = [&](double value) { return T(std::clamp(value / schedule.unit(), -1e30, 1e30)); };
    std::ranges::transform(weights.values, values_.begin(), scaled);
    std::transform(weights.bias.begin(), weights.bias.begin() + weights.size, bias_.begin(), scaled);
  }

  // A panel of states, cooled from random ones.
  Matrix<T> run(Index n_sweeps, Random random, Executor& executor) const {
    const Index n = weights_.size, step = 1 + Index(1e7 * n / weights_.work_per_state());
    const Links<T> links{weights_.starts.data(), weights_.starts.data() + 1, weights_.units.data(),
                         values_.data(), bias_.data()};
    Matrix<T> panel(n, kernels<T>().lanes);
    randomize(panel.values(), random);
    Heat<T> heat{exponential_draws<T>().data(), random.bits(), 0};
    for (Index sweep = 0; sweep < n_sweeps; ++sweep) {
      heat.temperature = T(schedule_.temperature((sweep + 1.0) / n_sweeps));
      for (Index first = 0; first < n; first += step) {
        executor.checkpoint();
        spin_kernels<T>().anneal(links, first, std::min(first + step, n), heat, panel.data());
      }
    }
    return panel;
  }

 private:
  const SparseWeights& weights_;
  const AnnealingSchedule& schedule_;
  std::vector<T> values_, bias_;
};

// The lowest state offered, and the earliest restart's among equals, in whatever order threads finish.
class Best {
 public:
  void offer(const Matrix<double>& states, const std::vector<double>& energies, Index first_restart) {
    const Index i = std::ranges::min_element(energies) - energies.begin();
    const std::scoped_lock lock(mutex_);
    if (const std::pair rank{energies[i], first_restart + i}; state_.empty() || rank < rank_) {
      rank_ = rank;
      state_.assign(states.row(i).begin(), states.row(i).end());
    }
  }
  const std::vector<double>& state() const { return state_; }

 private:
  std::mutex mutex_;
  std::pair<double, Index> rank_;
  std::vector<double> state_;
};

template <class T>
std::vector<double> search(const Network& network, const SparseWeights& weights,
                           const AnnealingSchedule& schedule, const AnnealingOptions& options,
                           Executor& executor) {
  const Annealer<T> annealer(weights, schedule);
  const Index lanes = kernels<T>().lanes;
  const std::uint64_t first_seed = Random(options.seed).bits();
  const double work = weights.work_per_state() * options.n_sweeps * options.n_restarts / 4;
  Best best;
  executor.for_each(ceil_div(options.n_restarts, lanes), work, [&](Index task) {
    const Range restarts = Range{0, options.n_restarts}.piece(task, lanes);
    const Matrix<T> panel = annealer.run(options.n_sweeps, Random(first_seed + task), executor);
    const Matrix<double> states =
        quench(network, panel.view().transposed().row_range(0, restarts.size()), executor);
    std::vector<double> energies(states.rows());
    network.energies(states, energies.data(), executor);
    best.offer(states, energies, restarts.begin);
  });
  return finish(weights, best.state(), executor);
}

SparseWeights listed(const DenseWeights& weights, Executor& executor) { return {weights, executor}; }
const SparseWeights& listed(const SparseWeights& weights, Executor&) { return weights; }
template <class T>
SparseWeights listed(const PatternWeights<T>& weights, Executor& executor) {
  return {weights.expand(executor), executor};
}

}  // namespace

std::vector<double> minimize(const Network& network, const AnnealingOptions& options, Executor& executor) {
  require_memory(32.0 * kernels<float>().lanes * network.size(), "annealing", "use fewer units");
  return std::visit(
      [&](const auto& form) {
        const SparseWeights& weights = listed(form, executor);
        const AnnealingSchedule schedule(weights, resting_fields(network, weights, executor));
        const auto run = schedule.suits_float32() ? search<float> : search<double>;
        return run(network, weights, schedule, options, executor);
      },
      network.weights);
}

}  // namespace rbfnet::hopfield
