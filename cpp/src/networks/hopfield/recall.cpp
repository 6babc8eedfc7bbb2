// Recall and energies, a batch of states at a time.
#include <bit>
#include <cmath>
#include <iomanip>

#include "networks/hopfield/hopfield.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::hopfield {
namespace {

// A batch shares the loads of the weights. It shrinks so that threads have work, and so that it takes little
// memory beside the weights.
template <class Weights>
Index batch_size(const Weights& weights, Index n_states) {
  Index most = std::clamp<Index>((1 << 20) / (weights.size + weights.width), 4, 128);
  if constexpr (std::is_same_v<Weights, DenseWeights>) most = 256;
  if constexpr (std::is_same_v<Weights, SparseWeights>) most = weights.lanes;
  const Index fewest_batches = n_states > 256 ? 4 : 1 + (n_states > 8);
  return ceil_div(n_states, std::max(ceil_div(n_states, most), fewest_batches));
}

// States and their sums.
template <class Weights, class T = typename Weights::Number>
struct Batch {
  Batch(const Weights& weights, Index count)
      : states(count, weights.padded_size()), sums(count, weights.width) {}

  View<const T> load(const Table& table, Range rows, std::string_view name) {
    require_spins(table, rows, name, true);
    table.visit([&](auto view) {
      copy(view.row_range(rows.begin, rows.size()), part(states.view(), {0, rows.size()}, {0, view.cols}));
    });
    return states.view().row_range(0, rows.size());
  }

  void assign(Index row, const Batch& source, Index source_row) {
    std::ranges::copy(source.states.row(source_row), &states(row, 0));
    std::ranges::copy(source.sums.row(source_row), &sums(row, 0));
  }

  Matrix<T> states, sums;
};

// Updates one thread's probes until they converge. Only the units that change cost an update of the sums.
template <class Weights, class T = typename Weights::Number>
class Recaller {
 public:
  Recaller(const Weights& weights, RecallMode mode, Index capacity, Executor& executor)
      : weights_(weights),
        is_sync_(mode == RecallMode::sync),
        executor_(executor),
        now_(weights, capacity),
        before_(weights, is_sync_ ? capacity : 0),
        next_(is_sync_ ? capacity : 0, weights.padded_size()),
        tile_(capacity, weights.lanes),
        places_(is_sync_ ? weights.size : 0) {}

  void run(const Table& probes, Range rows, Index max_sweeps, StateOutput states, Index* periods) {
    const View<const T> loaded = now_.load(probes, rows, "probes");
    weights_.summarize(loaded, now_.sums.view().row_range(0, rows.size()), executor_);
    if (is_sync_) before_ = now_;
    for (Index row = rows.begin; row < rows.end; ++row) moving_.push_back({row});
    for (Index n_sweeps = 1; !moving_.empty(); ++n_sweeps) {
      is_sync_ ? update_together() : update_in_turn();
      for (Index i = std::ssize(moving_); i-- > 0;) {
        if (moving_[i].period == 0 && n_sweeps < max_sweeps) continue;
        const View<T> state = part(now_.states.view(), {i, i + 1}, {0, weights_.size});
        std::visit([&](auto out) { copy(state, out.row_range(moving_[i].row, 1)); }, states);
        periods[moving_[i].row] = moving_[i].period;
        retire(i);
      }
    }
  }

 private:
  struct Probe {
    Index row, period = 0;
    Index n_changes = 0, n_differences = 0;  // of the next state from this one, and from the last
  };

  // Calls visit(probe, first unit, fields) for each strip of units in order.
  template <class Visitor>
  void for_each_strip(Visitor visit) {
    const View<T> sums = now_.sums.view().row_range(0, std::ssize(moving_));
    for (Probe& probe : moving_) probe.n_changes = 0;
    for (Index first = 0; first < weights_.size; first += weights_.lanes) {
      pace();
      const View<T> fields = weights_.fields(sums, first, tile_.data());
      for (Index i = 0; i < sums.rows; ++i) visit(i, first, &fields(i, 0));
    }
  }

  std::uint64_t respond(Index i, Index first, const T* fields, T* targets) const {
    return weights_.spins->respond(fields, &weights_.self[first], &weights_.tolerances[first],
                                   &now_.states(i, first), targets);
  }

  void update_in_turn() {
    for_each_strip([&](Index i, Index first, T* fields) {
      T targets[kMaxLanes];
      for (Index lane = 0; const auto waiting = respond(i, first, fields, targets) >> lane; ++lane) {
        lane += std::countr_zero(waiting);
        weights_.change_strip(first + lane, targets[lane] - now_.states(i, first + lane), fields);
        set(now_, i, first + lane, targets[lane]);
        ++moving_[i].n_changes;
      }
    });
    for (Probe& probe : moving_) probe.period = probe.n_changes == 0;
  }

  // The next state replaces the one before last, and its sums come from whichever is nearer. Near a cycle few
  // units differ from two steps ago, however many change at each step.
  void update_together() {
    for_each_strip([&](Index i, Index first, T* fields) {
      if (const auto changing = respond(i, first, fields, &next_(i, first)))
        moving_[i].n_changes += std::popcount(changing);
    });
    const Index n_moving = std::ssize(moving_);
    Index n_updates = 0;
    for (Index i = 0; i < n_moving; ++i) {
      Probe& probe = moving_[i];
      probe.n_differences = probe.n_changes == 0 ? 0 : list_differences(i);
      probe.period = probe.n_changes == 0 ? 1 : probe.n_differences == 0 ? 2 : 0;
      n_updates += std::min(probe.n_changes, probe.n_differences);
    }
    if (is_product_cheaper(n_updates)) {
      weights_.summarize(next_.view().row_range(0, n_moving), before_.sums.view().row_range(0, n_moving),
                         executor_);
    } else {
      for (Index i = 0; i < n_moving; ++i) {
        if (moving_[i].period != 0) continue;
        if (moving_[i].n_changes < moving_[i].n_differences) before_.assign(i, now_, i);
        for (Index k = 0, count = list_differences(i); k < count; ++k)
          set(before_, i, places_[k], next_(i, places_[k]));
      }
    }
    std::swap(before_.states, next_);
    std::swap(now_, before_);
  }

  Index list_differences(Index i) {
    return weights_.spins->list_differences(&before_.states(i, 0), &next_(i, 0),
                                            next_.cols() / weights_.lanes, places_.data());
  }

  // An update reads a row of weights for one state alone, which costs some 16 times its share of a product.
  bool is_product_cheaper(Index n_updates) const {
    const Index n_moving = std::ssize(moving_);
    return n_moving >= StateProduct<T>::kMinTabledStates && 16 * n_updates > n_moving * weights_.size;
  }

  void set(Batch<Weights>& batch, Index i, Index unit, T value) {
    pace();
    weights_.change(unit, value - batch.states(i, unit), &batch.sums(i, 0));
    batch.states(i, unit) = value;
  }

  void retire(Index i) {
    if (const Index last = std::ssize(moving_) - 1; i < last) {
      now_.assign(i, now_, last);
      if (is_sync_) before_.assign(i, before_, last);
      moving_[i] = moving_[last];
    }
    moving_.pop_back();
  }

  void pace() {
    if (++n_steps_ % 256 == 0) executor_.checkpoint();
  }

  const Weights& weights_;
  bool is_sync_;
  Executor& executor_;
  Batch<Weights> now_, before_;
  Matrix<T> next_, tile_;
  std::vector<std::int32_t> places_;
  std::vector<Probe> moving_;  // one for each leading row of the batches
  std::size_t n_steps_ = 0;
};

template <class T>
bool are_spins(View<const T> view, T also_allowed) {
  if (view.col_stride != 1) view = view.transposed();
  if (view.col_stride == 1 && view.row_stride == view.cols) view = {view.data, 1, view.rows * view.cols};
  const auto count_spins = spin_kernels<T>().count_spins;
  const Index run = view.col_stride == 1 ? view.cols : 1;
  Index count = 0;
  for (Index i = 0; i < view.rows; ++i)
    for (Index j = 0; j < view.cols; j += run) count += count_spins(&view(i, j), run, also_allowed);
  return count == view.rows * view.cols;
}

void require_width(const Table& table, std::string_view name, Index size) {
  require(table.cols() == size, name, " must have a value for each of the ", size, " units, but has ",
          table.cols());
}

template <class Weights>
void recall_with(const Weights& weights, const Table& probes, RecallMode mode, Index max_sweeps,
                 StateOutput states, Index* periods, Executor& executor) {
  const Range all{0, probes.rows()};
  // Sparse weights are read anew for each probe, so a batch would only crowd the cache.
  const Index step = std::is_same_v<Weights, SparseWeights> ? 1 : batch_size(weights, all.end);
  const double work = all.end * (2 * weights.work_per_state() + 100.0 * weights.size);
  executor.run(ceil_div(all.end, step), work, [&](Executor::Tasks& tasks) {
    std::optional<Recaller<Weights>> recaller;
    while (const auto task = tasks.next()) {
      if (!recaller) recaller.emplace(weights, mode, step, executor);
      recaller->run(probes, all.piece(*task, step), max_sweeps, states, periods);
    }
  });
}

template <class Weights>
void energies_with(const Weights& weights, const Table& states, double* out, Executor& executor) {
  const Range all{0, states.rows()};
  const Index step = batch_size(weights, all.end);
  const double work = all.end * (weights.work_per_state() / 2 + 20.0 * weights.size);
  executor.run(ceil_div(all.end, step), work, [&](Executor::Tasks& tasks) {
    std::optional<Batch<Weights>> batch;
    while (const auto task = tasks.next()) {
      if (!batch) batch.emplace(weights, step);
      const Range rows = all.piece(*task, step);
      weights.energies(batch->load(states, rows, "states"), batch->sums.view().row_range(0, rows.size()),
                       out + rows.begin, executor);
    }
  });
}

}  // namespace

void require_spins(const Table& table, Range rows, std::string_view name, bool allow_unknown) {
  table.visit([&](auto view) {
    using T = std::remove_cvref_t<decltype(*view.data)>;
    const T also_allowed = allow_unknown ? 0 : 1;
    if (are_spins(view.row_range(rows.begin, rows.size()), also_allowed)) return;
    for (Index i = 0; i < rows.end; ++i)
      for (Index j = 0; j < view.cols; ++j)
        if (const T value = view(i, j); std::abs(value) != 1 && value != also_allowed)
          reject(name, " must hold -1 and 1", allow_unknown ? ", and 0 for unknown" : "", ", but has ",
                 std::isnan(value) ? "NaN" : concat(std::setprecision(17), value), " in row ", i, ", column ",
                 j, value == 0 ? "; pass zeros and ones as booleans, or as 2 * x - 1" : "");
  });
}

void Network::recall(const Table& probes, RecallMode mode, Index max_sweeps, StateOutput states,
                     Index* periods, Executor& executor) const {
  require_width(probes, "probes", size());
  if (probes.rows() == 0) return;
  std::visit(
      [&](const auto& form) { recall_with(form, probes, mode, max_sweeps, states, periods, executor); },
      weights);
}

void Network::energies(const Table& states, double* out, Executor& executor) const {
  require_width(states, "states", size());
  if (states.rows() == 0) return;
  std::visit([&](const auto& form) { energies_with(form, states, out, executor); }, weights);
  for (Index i = 0; i < states.rows(); ++i) out[i] += offset;
}

}  // namespace rbfnet::hopfield
