// The triangle inequality is used twice. A centre more than 2r from a row's own, where r bounds the row's
// distance from that, cannot win it; so each cluster has a list of rivals. And a row whose upper bound stays
// below its lower bound, as both follow the drift of its centre and the rivals, needs no search (Hamerly).
#include "cluster/reassign.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace rbfnet::cluster {
namespace {

// These keep a bound valid through the rounding of a float32 sum.
constexpr float kGrow = 1 + 0x1p-22f, kShrink = 1 - 0x1p-22f;

// Rough costs for a row, in candidates searched.
constexpr Index kMeasureCost = 12, kGatherCost = 16, kSplitCost = 8;
constexpr Index kPreparationRows = 16;  // preparing a candidate costs as much as searching it for these
constexpr Index kSampleRows = 6;

// Bounds are not negative, so their bits have the same order, and integer maxima are vectorised.
float largest(std::span<const float> bounds) {
  std::int32_t most = 0;
  for (const float bound : bounds) most = std::max(most, std::bit_cast<std::int32_t>(bound));
  return std::bit_cast<float>(most);
}

float mean(std::span<const float> values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

struct Step {
  const Rows& data;
  const Matrix<double>& centers;
  std::vector<float> drift;  // padded for the survey
  Partition& partition;
  Candidates all_centers;
};

// Members waiting for a search.
struct Queue {
  explicit Queue(Index capacity) : positions(capacity), rows(capacity) {}

  // Up to `count` of them.
  std::span<const Index> rows_from(Index first, Index count) const {
    return {rows.data() + std::min(first, size), rows.data() + std::min(first + count, size)};
  }

  std::vector<Index> positions, rows;
  Index size = 0;
};

// One thread's share of a step.
class Reassigner {
 public:
  explicit Reassigner(Step& step)
      : step_(step),
        members_(step.partition.members),
        search_(step.centers.rows(), step.centers.cols()),
        gaps_(search_.width(), std::ssize(step.drift), FLT_MAX),
        rivals_(step.centers.rows() + 1),
        unresolved_(step.partition.block_size()),
        inner_(step.partition.block_size()),
        pooled_(step.partition.block_size()),
        squared_(step.partition.block_size()),
        measured_(step.partition.block_size()) {}

  void reassign_block(Index block) {
    const auto runs = step_.partition.runs(block);
    for (Index first = 0; first < std::ssize(runs); first += search_.width()) {
      const Index count = std::min(search_.width(), std::ssize(runs) - first);
      Index labels[kMaxLanes];
      for (Index i = 0; i < count; ++i) labels[i] = runs[first + i].label;
      search_.bound_distances(Rows(step_.centers), std::span(labels, count), step_.all_centers,
                              gaps_.view().col_range(0, step_.centers.rows()));
      for (Index i = 0; i < count; ++i) reassign_run(runs[first + i], gaps_.row(i));
    }
    search(pooled_, step_.all_centers, FLT_MAX);
    pooled_.size = 0;
  }

 private:
  // `gaps` bounds the distances from the run's centre to all centres.
  void reassign_run(const Run& run, std::span<float> gaps) {
    const std::span upper(&members_.upper[run.first], run.count);
    const float drift = step_.drift[run.label];
    if (drift > 0)
      for (float& bound : upper) bound = (bound + drift) * kGrow;
    gaps[run.label] = FLT_MAX;
    Neighborhood rivals = rivals_within(largest(upper), gaps);
    loosen_lower_bounds(run, rivals);
    if (drift == 0 && rivals.drift == 0) return;

    queue_unresolved(run);
    if (worth_measuring(run.label, rivals, gaps)) {
      tighten_upper_bounds(run.label);
      rivals = rivals_within(largest(measured()), gaps);
      while (const auto fewer = split_off_inner(rivals, gaps)) dispatch(inner_, run.label, *fewer, gaps);
    }
    dispatch(unresolved_, run.label, rivals, gaps);
  }

  // A search of the rivals alone must prepare them, and leaves its last panel part empty. Where that costs
  // more than it saves, the members join those of other clusters for a search of all centres.
  void dispatch(const Queue& queue, Index own, const Neighborhood& rivals, std::span<const float> gaps) {
    if (rivals.count == 0 || queue.size == 0) return;
    const Index padded = round_up(queue.size, search_.width()) + kPreparationRows;
    if (padded * (rivals.count + 1) < queue.size * step_.centers.rows())
      return search_rivals(queue, own, rivals, gaps);
    std::copy_n(queue.positions.data(), queue.size, &pooled_.positions[pooled_.size]);
    std::copy_n(queue.rows.data(), queue.size, &pooled_.rows[pooled_.size]);
    pooled_.size += queue.size;
  }

  Neighborhood rivals_within(float radius, std::span<const float> gaps) const {
    return kernels<float>().selection.survey(gaps.data(), step_.drift.data(), std::ssize(gaps), 2 * radius);
  }

  void loosen_lower_bounds(const Run& run, const Neighborhood& rivals) {
    const float drift = rivals.drift, beyond = rivals.beyond * kShrink, nearest = rivals.nearest * kShrink;
    const float* upper = &members_.upper[run.first];
    float* lower = &members_.lower[run.first];
    for (Index i = 0; i < run.count; ++i)
      lower[i] = std::max(std::min(lower[i] * kShrink - drift, beyond - upper[i]), nearest - upper[i]);
  }

  void queue_unresolved(const Run& run) {
    Index count = 0;
    for (Index i = run.first, end = run.first + run.count; i < end; ++i) {
      unresolved_.positions[count] = i;
      count += members_.upper[i] >= members_.lower[i];
    }
    for (Index i = 0; i < count; ++i) unresolved_.rows[i] = members_.rows[unresolved_.positions[i]];
    unresolved_.size = count;
  }

  // The distances of the first `count` unresolved members from their centre.
  std::span<const float> measure(Index label, Index count) {
    step_.data.distances(unresolved_.rows_from(0, count), step_.centers.row(label).data(), squared_.data());
    for (Index i = 0; i < count; ++i) measured_[i] = at_least(std::sqrt(squared_[i]));
    return std::span(measured_).first(count);
  }

  // Exact distances tighten the upper bounds, which spares searches and shortens the list of rivals. That
  // seldom pays in unclustered data, so a sample decides.
  bool worth_measuring(Index label, const Neighborhood& rivals, std::span<const float> gaps) {
    if (unresolved_.size <= kSampleRows) return unresolved_.size > 0;
    const auto sample = measure(label, kSampleRows);
    Index n_left = 0;
    for (Index i = 0; i < kSampleRows; ++i) n_left += sample[i] >= members_.lower[unresolved_.positions[i]];
    const float radius = unresolved_.size >= 2 * search_.width() ? mean(sample) : largest(sample);
    const Index cost_after = n_left * (rivals_within(radius, gaps).count + kGatherCost) / kSampleRows;
    return kMeasureCost + cost_after < rivals.count + kGatherCost;
  }

  std::span<const float> measured() const { return std::span(measured_).first(unresolved_.size); }

  // Tightens the upper bounds of the unresolved members, and drops those that then need no search.
  void tighten_upper_bounds(Index label) {
    Index count = 0;
    for (Index i = 0; const float upper : measure(label, unresolved_.size)) {
      const Index position = unresolved_.positions[count] = unresolved_.positions[i];
      unresolved_.rows[count] = unresolved_.rows[i++];
      members_.upper[position] = measured_[count] = upper;
      count += upper >= members_.lower[position];
    }
    unresolved_.size = count;
  }

  // Members nearer their centre than the average have fewer rivals. If enough fewer, moves them to the inner
  // queue and returns their rivals.
  std::optional<Neighborhood> split_off_inner(const Neighborhood& rivals, std::span<const float> gaps) {
    if (unresolved_.size < 2 * search_.width()) return std::nullopt;
    const float radius = mean(measured());
    const Neighborhood fewer = rivals_within(radius, gaps);
    if (4 * (fewer.count + kSplitCost) > 3 * rivals.count) return std::nullopt;
    Index n_inner = 0, n_outer = 0;
    for (Index i = 0; const float distance : measured()) {
      inner_.positions[n_inner] = unresolved_.positions[n_outer] = unresolved_.positions[i];
      inner_.rows[n_inner] = unresolved_.rows[n_outer] = unresolved_.rows[i++];
      measured_[n_outer] = distance;
      n_inner += distance <= radius;
      n_outer += distance > radius;
    }
    inner_.size = n_inner, unresolved_.size = n_outer;
    return n_inner > 0 ? std::optional(fewer) : std::nullopt;
  }

  void search_rivals(const Queue& queue, Index own, const Neighborhood& rivals, std::span<const float> gaps) {
    Index count = 0;
    for (Index label = 0, end = step_.centers.rows(); label < end; ++label) {
      rivals_[count] = label;
      count += (gaps[label] < rivals.beyond) | (label == own);
    }
    shortlist_.assign(step_.centers, std::span(rivals_).first(count), step_.centers.row(own));
    search(queue, shortlist_, rivals.beyond * kShrink);
  }

  // Centres that are not candidates lie at least `beyond` from the members' present centre.
  void search(const Queue& queue, const Candidates& candidates, float beyond) {
    const Index width = search_.width();
    step_.data.prefetch(queue.rows_from(0, width));
    for (Index first = 0; first < queue.size; first += width) {
      step_.data.prefetch(queue.rows_from(first + width, width));
      const auto matches = search_.find(step_.data, queue.rows_from(first, width), candidates);
      for (Index next = first; const Match& match : matches) {
        const Index i = queue.positions[next++];
        members_.lower[i] = std::min(match.lower, beyond - members_.upper[i]);
        members_.upper[i] = match.upper;
        step_.partition.labels[i] = match.label;
      }
    }
  }

  Step& step_;
  Members& members_;
  Search search_;
  Matrix<float> gaps_;
  std::vector<Index> rivals_;
  Candidates shortlist_;
  Queue unresolved_, inner_, pooled_;
  std::vector<double> squared_;
  std::vector<float> measured_;
};

}  // namespace

void reassign(const Rows& data, const Matrix<double>& centers, std::span<const float> drift,
              Partition& partition, Executor& executor) {
  Step step{data, centers, {drift.begin(), drift.end()}, partition, Candidates(centers)};
  step.drift.resize(round_up(centers.rows(), kMaxLanes));
  executor.run(partition.n_blocks(), data.size() * (centers.size() + 256.0), [&](Executor::Tasks& tasks) {
    Reassigner reassigner(step);
    while (const auto block = tasks.next()) reassigner.reassign_block(*block);
  });
  partition.regroup(executor);
}

}  // namespace rbfnet::cluster
