#include "multipole/traversal.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

namespace rbfnet::multipole {
namespace {

constexpr double kPairOverhead = 600;  // of handling a pair of cubes at all, in multiply-adds
constexpr double kLeastTranslation = 2000;

// A stable counting sort.
template <int kKeys, class Item, class Key>
void sort_into(const std::vector<Item>& from, std::vector<Item>& to, Key key) {
  std::array<std::int32_t, kKeys + 1> next{};
  for (const Item& item : from) ++next[key(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  to.resize(from.size());
  for (const Item& item : from) to[next[key(item)]++] = item;
}

template <class T>
void store_shared(T& place, T value) {
  if (const std::atomic_ref shared(place); shared.load(std::memory_order_relaxed) != value)
    shared.store(value, std::memory_order_relaxed);
}

}  // namespace

Traversal::Traversal(const FastSum& sum, const CubeTree& targets, const Charges& charges,
                     View<double> results, Executor& executor)
    : sum_(sum),
      targets_(targets),
      charges_(charges),
      results_(results),
      executor_(executor),
      source_cubes_(sum.sources_.cubes()),
      n_outputs_(charges.weights.rows()),
      n_parts_(results.rows / n_outputs_),
      pair_work_(sum.radial_.work() + 2.0 * (results.rows - 1)) {
  // The errors of many pairs and dropped terms add up, and a derivative magnifies those of high degree.
  constexpr double kMargins[] = {16, 32, 12};
  margin_ = kMargins[sum.root_.n_axes - 1] * (n_parts_ > 1 ? 16 : 1);
}

void Traversal::run() {
  std::vector<Task> above{{.visits = {0, 1}, .opened = {0}, .ends = {1}}};
  visits_ = {{.target = 0, .opened = {}}};
  for (int number = 1;; ++number) {
    std::vector<Visit> next;
    for (const Task& task : above)
      for (Index i = 0, first = 0; i < task.visits.size(); first = task.ends[i++]) {
        const Range children = targets_.cubes()[visits_[task.visits.begin + i].target].children;
        for (Index child = children.begin; child < children.end && first < task.ends[i]; ++child)
          next.push_back({child, std::span(task.opened).subspan(first, task.ends[i] - first)});
      }
    if (next.empty()) return;
    visits_ = std::move(next);
    start_level(number);
    std::vector<Task> tasks = cut_tasks();
    prepare_translations(tasks);
    executor_.run(std::ssize(tasks), 1e4 * targets_.size(), [&](Executor::Tasks& queue) {
      Workspace workspace{{sum_.radial_, sum_.sources_.points(), charges_.weights}, {}, {}, {}, {}};
      while (const auto task = queue.next()) work_on(tasks[*task], workspace);
    });
    above = std::move(tasks);
  }
}

void Traversal::start_level(int number) {
  constexpr int kGaps = kMaxAxes * 4 * kReach * kReach;
  level_ = {};
  level_.number = number;
  level_.half = sum_.root_.half(number);
  level_.scale = sum_.translations_.scale(number);
  level_.scale_below = sum_.translations_.scale(number + 1);
  if (number >= Root::kOuterLevels) {
    const Offset typical[] = {{2, 0, 0}, {3, 1, 0}, {3, 1, 1}};
    level_.typical_below = &sum_.translations_.expansion(number + 1, typical[sum_.root_.n_axes - 1]);
  }
  if (sum_.radial_.decays()) {
    for (int gap = 0; gap < kGaps; ++gap) level_.bounds.push_back(gap * std::pow(2 * level_.half, 2));
    sum_.radial_.apply(level_.bounds);
  }
  const Range sources = sum_.sources_.level(number);
  level_.first_source = sources.begin;
  level_.rows.assign(sources.size(), -1);
}

// Enough cubes to share each matrix, but not so many points that threads would wait.
std::vector<Traversal::Task> Traversal::cut_tasks() const {
  constexpr Index kMostCubes = 160;
  const Index most_points = std::clamp<Index>(targets_.size() / 16, 256, 8192);
  std::vector<Task> tasks;
  for (Index i = 0, n_points = 0; i < std::ssize(visits_); ++i) {
    if (tasks.empty() || tasks.back().visits.size() == kMostCubes || n_points >= most_points)
      tasks.push_back({.visits = {i, i}, .opened = {}, .ends = {}}), n_points = 0;
    ++tasks.back().visits.end;
    n_points += targets_.cubes()[visits_[i].target].points.size();
  }
  return tasks;
}

// Leaves out the pairs across which a kernel has decayed.
template <class Use>
void Traversal::for_each_pair(const Visit& visit, Use use) const {
  const Point& center = targets_.cubes()[visit.target].center;
  const double per_side = 0.5 / level_.half;
  for (const Index parent : visit.opened)
    for (Index source = source_cubes_[parent].children.begin; source < source_cubes_[parent].children.end;
         ++source) {
      Offset offset, axes{0, 1, 2};
      int gap_square = 0, reflection = 0;
      for (int f = 0; f < kMaxAxes; ++f) {
        const double difference = center[f] - source_cubes_[source].center[f];
        offset[f] = int(std::abs(difference) * per_side + 0.5);
        const int gap = std::max(offset[f] - 1, 0);
        reflection |= (difference < 0) << f;
        gap_square += gap * gap;
      }
      // The axes' places in the descending order, in which ties keep theirs.
      const int first = (offset[1] > offset[0]) + (offset[2] > offset[0]),
                second = (offset[0] >= offset[1]) + (offset[2] > offset[1]);
      axes[first] = 0, axes[second] = 1, axes[3 - first - second] = 2;
      const int slot = offset[axes[0]] + kReach * (offset[axes[1]] + kReach * offset[axes[2]]);
      const Pair pair{source, offset[axes[0]] < kReach ? slot : -1,
                      TranslationCache::symmetry_number(reflection, axes), gap_square > 0};
      if (level_.bounds.empty() || level_.bounds[gap_square] * charges_.masses[source] * margin_ > 1)
        use(pair);
    }
}

double Traversal::direct_work(const Cube& target, const Cube& source) const {
  return pair_work_ * target.points.size() * source.points.size();
}

double Traversal::translation_work(const Staircase& stairs) const {
  constexpr double kSlowdown = 1.6;  // of a staircase, beside a square product
  return n_outputs_ * (kSlowdown * stairs.work + kPairOverhead);
}

bool Traversal::may_translate(const Cube& target, const Pair& pair) const {
  return pair.is_apart && pair.slot >= 0 &&
         direct_work(target, source_cubes_[pair.source]) > n_outputs_ * kLeastTranslation;
}

// Whether the further pairs of their children would be translated.
bool Traversal::is_worth_opening(const Cube& target, const Pair& pair) const {
  const Cube& source = source_cubes_[pair.source];
  const Index n_pairs = target.children.size() * source.children.size();
  if (n_pairs == 0 || pair.slot < 0) return false;
  const KernelExpansion* typical = level_.typical_below;
  if (!typical) return true;
  const std::int32_t row = level_.rows[pair.source - level_.first_source];
  const double magnitude = row >= 0
                               ? level_.magnitudes[row]
                               : charges_.masses[pair.source] * margin_ / std::sqrt(source.points.size());
  const int bits = typical->bits(magnitude / 2 * level_.scale_below);
  const double work = bits > typical->most_bits() ? 0 : translation_work(typical->staircase(bits));
  return direct_work(target, source) > n_pairs * std::max(work / 2, n_outputs_ * kLeastTranslation);
}

void Traversal::prepare_translations(std::span<const Task> tasks) {
  std::array<char, kSlots> is_used{};
  executor_.for_each(std::ssize(tasks), 2e4 * std::ssize(visits_), [&](Index task) {
    for (const Visit& visit : std::span(visits_).subspan(tasks[task].visits.begin, tasks[task].visits.size()))
      for_each_pair(visit, [&](const Pair& pair) {
        if (!may_translate(targets_.cubes()[visit.target], pair)) return;
        store_shared<char>(is_used[pair.slot], 1);
        store_shared(level_.rows[pair.source - level_.first_source], 0);
      });
  });
  std::vector<Index> cubes;
  double mass = 0;
  for (Index i = 0; i < std::ssize(level_.rows); ++i) {
    if (level_.rows[i] < 0) continue;
    level_.rows[i] = std::int32_t(cubes.size());
    mass = std::max(mass, charges_.masses[cubes.emplace_back(level_.first_source + i)] * margin_);
  }
  if (cubes.empty()) return;

  std::vector<int> slots;
  for (int slot = 0; slot < kSlots; ++slot)
    if (is_used[slot]) slots.push_back(slot);
  const auto for_each_slot = [&](auto use) {
    executor_.for_each(std::ssize(slots), 1e6 * std::ssize(slots), [&](Index i) { use(slots[i]); });
  };
  const auto bits_for = [&](int slot, double magnitude) {
    return std::min(level_.expansions[slot]->bits(magnitude * level_.scale),
                    level_.expansions[slot]->most_bits());
  };
  for_each_slot([&](int slot) {
    level_.expansions[slot] = &sum_.translations_.expansion(level_.number, offset_of(slot));
  });
  // No moment exceeds the sum of the weights' magnitudes, so this degree is enough.
  for (const int slot : slots)
    level_.degree = std::max(level_.degree, level_.expansions[slot]->staircase(bits_for(slot, mass)).degree);
  take_moments(cubes);
  const double largest = std::ranges::max(level_.magnitudes);
  for_each_slot([&](int slot) {
    level_.translations[slot] =
        sum_.translations_.translation(level_.number, offset_of(slot), bits_for(slot, largest));
  });
}

// A cube's magnitude is the largest root mean square of its moments of one degree. Weights that cancel keep
// it far below their sum.
void Traversal::take_moments(std::span<const Index> cubes) {
  const int n_axes = sum_.root_.n_axes, degree = std::max(level_.degree, 0),
            n_terms = term_count(n_axes, degree);
  level_.moments = Matrix<double>(std::ssize(cubes) * n_outputs_, round_up(n_terms, kernels<double>().lanes));
  level_.magnitudes.resize(cubes.size());
  const double work = 4.0 * n_terms * n_outputs_ * (sum_.sources_.size() / level_.rows.size() + 50);
  executor_.for_each_range(std::ssize(cubes), work, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      const Cube& cube = source_cubes_[cubes[i]];
      double square = 0;
      for (Index o = 0; o < n_outputs_; ++o) {
        double* moments = &level_.moments(i * n_outputs_ + o, 0);
        scatter_kernels().take_moments({sum_.sources_.points(cube), cube.center.data(), level_.half, degree},
                                       &charges_.weights(o, cube.points.begin), moments);
        const double unit = 1 / charges_.tolerances[o];
        for (int shell = 0, t = 0; shell <= degree; ++shell) {
          const int end = term_count(n_axes, shell), size = end - t;
          double sum = 0;
          for (; t < end; ++t) sum += (moments[t] * unit) * (moments[t] * unit);
          square = std::max(square, sum / size);
        }
      }
      level_.magnitudes[i] = std::min(std::sqrt(square), charges_.masses[cubes[i]]) * margin_;
    }
  });
}

void Traversal::work_on(Task& task, Workspace& workspace) const {
  workspace.transfers.clear();
  for (Index i = 0; i < task.visits.size(); ++i) {
    const Visit& visit = visits_[task.visits.begin + i];
    const Cube& target = targets_.cubes()[visit.target];
    std::vector<Range>& near = workspace.near;
    near.clear();
    for_each_pair(visit, [&](const Pair& pair) {
      const Cube& source = source_cubes_[pair.source];
      bool may_open = !pair.is_apart;
      if (may_translate(target, pair)) {
        const KernelExpansion& expansion = *level_.expansions[pair.slot];
        const std::int32_t row = level_.rows[pair.source - level_.first_source];
        const int bits = expansion.bits(level_.magnitudes[row] * level_.scale);
        may_open = bits > expansion.most_bits();
        if (!may_open && translation_work(expansion.staircase(bits)) < direct_work(target, source)) {
          if (expansion.staircase(bits).degree >= 0)
            workspace.transfers.push_back({std::int32_t(i), row, std::int16_t(pair.slot),
                                           std::int8_t(pair.symmetry), std::int8_t(bits)});
          return;
        }
      }
      if (may_open && is_worth_opening(target, pair))
        task.opened.push_back(pair.source);
      else if (!near.empty() && near.back().end == source.points.begin)
        near.back().end = source.points.end;
      else
        near.push_back(source.points);
    });
    task.ends.push_back(std::ssize(task.opened));
    workspace.direct.add(near, targets_.points(target),
                         results_.col_range(target.points.begin, target.points.size()));
  }
  if (!workspace.transfers.empty()) translate(task.visits, workspace);
}

void Traversal::translate(Range visits, Workspace& workspace) const {
  // By matrix, and then with the most exacting pairs first, so that a batch takes its first pair's staircase.
  std::vector<Transfer>& transfers = workspace.transfers;
  sort_into<64>(transfers, workspace.sorted, [](const Transfer& transfer) { return 63 - transfer.bits; });
  sort_into<kSlots>(workspace.sorted, transfers, [](const Transfer& transfer) { return transfer.slot; });

  const Index width = level_.moments.cols();
  workspace.locals.assign(visits.size() * n_outputs_ * width, 0);
  const View<double> locals{workspace.locals.data(), visits.size() * n_outputs_, width};
  std::vector<int> degrees(visits.size(), -1);
  TranslationBatch batch{};
  batch.factor = level_.scale;
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    const Transfer& transfer = transfers[i];
    const Staircase& stairs = level_.expansions[transfer.slot]->staircase(transfer.bits);
    degrees[transfer.visit] = std::max(degrees[transfer.visit], stairs.degree);
    const bool is_last = i + 1 == transfers.size() || transfers[i + 1].slot != transfer.slot;
    for (Index o = 0; o < n_outputs_; ++o) {
      if (batch.n_pairs == 0) {
        batch.panels = level_.translations[transfer.slot]->panels();
        batch.depths = stairs.depths.data();
        batch.n_panels = int(stairs.depths.size());
      }
      batch.moments[batch.n_pairs] = &level_.moments(transfer.moments * n_outputs_ + o, 0);
      batch.symmetries[batch.n_pairs] = &sum_.translations_.symmetry(transfer.symmetry);
      batch.locals[batch.n_pairs++] = &locals(transfer.visit * n_outputs_ + o, 0);
      if (batch.n_pairs < TranslationBatch::kMaxPairs && !(is_last && o + 1 == n_outputs_)) continue;
      scatter_kernels().translate(batch);
      batch.n_pairs = 0;
    }
  }

  for (Index i = 0; i < visits.size(); ++i) {
    const Cube& target = targets_.cubes()[visits_[visits.begin + i].target];
    for (Index o = 0; o < n_outputs_ && degrees[i] >= 0; ++o)
      scatter_kernels().add_expansion(
          {targets_.points(target), target.center.data(), level_.half, degrees[i]},
          &locals(i * n_outputs_ + o, 0), part(results_, {o * n_parts_, (o + 1) * n_parts_}, target.points));
  }
}

}  // namespace rbfnet::multipole
