// The triangle inequality is used twice. A centre more than 2r from a row's own, where r bounds the row's
// distance from that, cannot win it; so each cluster has a list of rivals. And a row whose upper bound stays
// below its lower bound, as both follow the drift of its centre and the rivals, needs no search (Hamerly).
#include "cluster/reassign.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace rbfnet {
namespace {

// These keep a bound valid through the rounding of a float32 sum.
constexpr float kGrow = 1 + 0x1p-22f, kShrink = 1 - 0x1p-22f;

// Bounds are not negative, so their bits have the same order, and integer maxima are vectorised.
float largest(std::span<const float> bounds) {
  std::int32_t most = 0;
  for (const float bound : bounds) most = std::max(most, std::bit_cast<std::int32_t>(bound));
  return std::bit_cast<float>(most);
}

struct Step {
  const Rows& data;
  const Matrix<double>& centers;
  std::span<const float> drift;
  Partition& partition;
  Candidates all_centers;
  std::vector<std::atomic<bool>> changed;
};

// Members waiting for a search.
struct Queue {
  std::vector<Index> positions, rows;

  Index size() const { return std::ssize(rows); }
  void resize(Index size) { positions.resize(size), rows.resize(size); }
};

// One thread's share of a step.
class Reassigner {
 public:
  explicit Reassigner(Step& step)
      : step_(step),
        members_(step.partition.members),
        search_(step.centers.rows(), step.centers.cols()),
        gaps_(search_.width(), step.centers.rows()) {}

  void reassign_block(Index block) {
    const auto runs = step_.partition.runs(block);
    for (Index first = 0; first < std::ssize(runs); first += search_.width()) {
      const Index count = std::min(search_.width(), std::ssize(runs) - first);
      Index labels[kMaxLanes];
      for (Index i = 0; i < count; ++i) labels[i] = runs[first + i].label;
      search_.bound_distances(Rows(step_.centers), std::span(labels, count), step_.all_centers, gaps_.view());
      for (Index i = 0; i < count; ++i) reassign_run(runs[first + i], gaps_.row(i));
    }
    search(pooled_, step_.all_centers, FLT_MAX);
    pooled_.resize(0);
  }

 private:
  // `gaps` bounds the distances from the run's centre to all centres.
  void reassign_run(const Run& run, std::span<const float> gaps) {
    const std::span upper(&members_.upper[run.first], run.count);
    if (const float drift = step_.drift[run.label]; drift > 0)
      for (float& bound : upper) bound = (bound + drift) * kGrow;
    rivals_.resize(gaps.size());
    std::iota(rivals_.begin(), rivals_.end(), 0);
    beyond_ = FLT_MAX;
    keep_rivals_within(2 * largest(upper), gaps);

    if (!loosen_lower_bounds(run, gaps)) return;
    queue_doubtful(run);
    const float radius = tighten_upper_bounds(run.label);
    if (doubtful_.size() == 0) return;
    keep_rivals_within(2 * radius, gaps);

    // A search of the rivals alone must prepare them, and leaves its last panel part empty.
    constexpr Index kPreparationRows = 16;
    const Index padded = round_up(doubtful_.size(), search_.width()) + kPreparationRows;
    if (padded * std::ssize(rivals_) < doubtful_.size() * std::ssize(gaps)) {
      shortlist_.assign(step_.centers, rivals_, step_.centers.row(run.label));
      search(doubtful_, shortlist_, beyond_);
    } else {
      pooled_.positions.insert(pooled_.positions.end(), doubtful_.positions.begin(),
                               doubtful_.positions.end());
      pooled_.rows.insert(pooled_.rows.end(), doubtful_.rows.begin(), doubtful_.rows.end());
    }
  }

  // The cluster's own centre stays among them.
  void keep_rivals_within(float reach, std::span<const float> gaps) {
    Index kept = 0;
    float beyond = beyond_;
    for (const Index label : rivals_) {
      const float gap = gaps[label];
      rivals_[kept] = label;
      kept += gap <= reach;
      if (gap < beyond && gap > reach) beyond = gap;
    }
    rivals_.resize(kept);
    beyond_ = beyond * kShrink;
  }

  // Returns whether any centre that matters to the run has moved.
  bool loosen_lower_bounds(const Run& run, std::span<const float> gaps) {
    float drift = 0, nearest = beyond_;
    for (const Index label : rivals_) {
      if (label == run.label) continue;
      drift = std::max(drift, step_.drift[label]);
      nearest = std::min(nearest, gaps[label] * kShrink);
    }
    const float beyond = beyond_, *upper = &members_.upper[run.first];
    float* lower = &members_.lower[run.first];
    for (Index i = 0; i < run.count; ++i)
      lower[i] = std::max(std::min(lower[i] * kShrink - drift, beyond - upper[i]), nearest - upper[i]);
    return drift > 0 || step_.drift[run.label] > 0;
  }

  void queue_doubtful(const Run& run) {
    doubtful_.resize(run.count);
    Index count = 0;
    for (Index i = run.first; i < run.first + run.count; ++i) {
      doubtful_.positions[count] = i;
      doubtful_.rows[count] = members_.rows[i];
      count += members_.upper[i] >= members_.lower[i];
    }
    doubtful_.resize(count);
  }

  // Measures the doubtful members, drops those that this clears, and returns the largest distance left.
  float tighten_upper_bounds(Index label) {
    squared_.resize(doubtful_.size());
    measured_.resize(doubtful_.size());
    step_.data.distances(doubtful_.rows, step_.centers.row(label).data(), squared_.data());
    std::ranges::transform(squared_, measured_.begin(), [](double u) { return at_least(std::sqrt(u)); });
    Index count = 0;
    for (Index i = 0; i < doubtful_.size(); ++i) {
      const Index position = doubtful_.positions[count] = doubtful_.positions[i];
      const float upper = members_.upper[position] = measured_[count] = measured_[i];
      doubtful_.rows[count] = doubtful_.rows[i];
      count += upper >= members_.lower[position];
    }
    doubtful_.resize(count);
    return largest(std::span(measured_).first(count));
  }

  // Centres that are not candidates lie at least `beyond` from the members' present centre.
  void search(const Queue& queue, const Candidates& candidates, float beyond) {
    for (Index first = 0; first < queue.size(); first += search_.width()) {
      const auto rows = std::span(queue.rows).subspan(first, std::min(search_.width(), queue.size() - first));
      for (Index next = first; const Match& match : search_.find(step_.data, rows, candidates)) {
        const Index i = queue.positions[next++];
        members_.lower[i] = std::min(match.lower, beyond - members_.upper[i]);
        members_.upper[i] = match.upper;
        if (Label& label = step_.partition.labels[i]; label != match.label) {
          mark_changed(label), mark_changed(match.label);
          label = match.label;
        }
      }
    }
  }

  // Reading first keeps the flag's cache line shared.
  void mark_changed(Label label) {
    if (!step_.changed[label].load(std::memory_order_relaxed)) step_.changed[label] = true;
  }

  Step& step_;
  Members& members_;
  Search search_;
  Matrix<float> gaps_;
  std::vector<Index> rivals_;
  float beyond_ = 0;  // every centre that is not a rival is at least this far from the run's own
  Candidates shortlist_;
  Queue doubtful_, pooled_;
  std::vector<double> squared_;
  std::vector<float> measured_;
};

}  // namespace

std::vector<bool> reassign(const Rows& data, const Matrix<double>& centers, std::span<const float> drift,
                           Partition& partition, Executor& executor) {
  Step step{
      data, centers, drift, partition, Candidates(centers), std::vector<std::atomic<bool>>(centers.rows())};
  executor.run(partition.n_blocks(), data.size() * (centers.size() + 256.0), [&](Executor::Tasks& tasks) {
    Reassigner reassigner(step);
    while (const auto block = tasks.next()) reassigner.reassign_block(*block);
  });
  partition.regroup(executor);
  return {step.changed.begin(), step.changed.end()};
}

}  // namespace rbfnet
