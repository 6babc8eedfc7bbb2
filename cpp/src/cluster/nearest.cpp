#include "cluster/nearest.hpp"

#include <cmath>
#include <numeric>

#include "data/order.hpp"

namespace rbfnet::cluster {
namespace {

// A point amid most of the centres, which outliers do not move: the median of a few.
std::vector<double> middle_of(const Matrix<double>& centers) {
  const Index count = std::min<Index>(centers.rows(), 15);
  std::vector<double> middle(centers.cols()), sample(count);
  for (Index j = 0; j < centers.cols(); ++j) {
    for (Index i = 0; i < count; ++i) sample[i] = centers(i * centers.rows() / count, j);
    middle[j] = data::order_statistic(sample, count / 2);
  }
  return middle;
}

}  // namespace

Candidates::Candidates(const Matrix<double>& centers) {
  std::vector<Index> labels(centers.rows());
  std::iota(labels.begin(), labels.end(), 0);
  assign(centers, labels, middle_of(centers));
}

void Candidates::assign(const Matrix<double>& centers, std::span<const Index> labels,
                        std::span<const double> origin) {
  centers_ = &centers;
  labels_.assign(labels.begin(), labels.end());
  origin_.assign(origin.begin(), origin.end());
  distances_.resize(size());
  norms_.resize(size());
  points_.resize(std::max<Index>(points_.size(), size() * centers.cols()));

  // The furthest centre lies near 2³⁰, which leaves float32 room for rows far beyond it and far within.
  const Rows points(centers);
  points.distances(labels, origin.data(), distances_.data());
  const double furthest = std::ranges::max(distances_);
  scale_ = std::isnormal(furthest) ? std::ldexp(1.0, 30 - std::ilogb(furthest) / 2) : 1;
  points.offsets(labels, origin.data(), -2 * scale_, points_.data());
  for (Index i = 0; i < size(); ++i) norms_[i] = float(distances_[i] * scale_ * scale_);

  scaled_origin_.resize(origin.size());
  bool exact = float(scale_) == scale_;
  for (std::size_t j = 0; j < origin.size(); ++j) {
    scaled_origin_[j] = float(scale_ * origin[j]);
    exact &= scaled_origin_[j] == scale_ * origin[j];
  }
  if (!exact) scaled_origin_.clear();
}

// Rounding costs the product γ(‖z‖ + ‖c‖)² and the row's norm γ‖z‖², and ‖c‖ ≤ ‖z‖ + √u. Ranking then
// overwrites 8 bits.
Frame Candidates::frame() const {
  const Index depth = std::ssize(origin_);
  const float gamma = float(depth + 8) * 0x1p-24f;
  return {origin_.data(),
          scale_,
          scaled_origin_.empty() ? nullptr : scaled_origin_.data(),
          {points_.data(), size(), depth},
          norms_.data(),
          3 * gamma + 0x1p-14f,
          10 * gamma};
}

Search::Search(Index max_candidates, Index n_features)
    : panels_(2 * n_features * width_), tile_(max_candidates * width_) {}

std::span<const Match> Search::find(const Rows& data, std::span<const Index> rows,
                                    const Candidates& candidates) {
  data.rank(rows, candidates.frame(), panels_.data(), tile_.data(), ranking_);
  const double unit = 1 / candidates.scale_;
  const Index count = std::ssize(rows);
  float upper[kMaxLanes], lower[kMaxLanes];
  for (Index i = 0; i < count; ++i) {
    upper[i] = at_least(ranking_.upper[i] * unit);
    lower[i] = at_most(ranking_.lower[i] * unit);
  }
  for (Index i = 0; i < count; ++i)
    matches_[i] = ranking_.upper[i] < ranking_.lower[i]
                      ? Match{Label(candidates.labels_[ranking_.nearest[i]]), upper[i], lower[i]}
                      : settle(data, rows[i], i, candidates, ranking_.upper[i] * ranking_.upper[i]);
  return {matches_, rows.size()};
}

Label Search::runner_up(const Rows& data, std::span<const Index> rows, Index lane,
                        const Candidates& candidates) const {
  const Label winner = matches_[lane].label;
  float least = INFINITY;
  for (Index i = 0; i < candidates.size(); ++i)
    if (candidates.labels_[i] != winner) least = std::min(least, tile_[i * width_ + lane]);
  const float square = least * (1 + 2 * candidates.frame().relative_error) + ranking_.error[lane];
  return settle(data, rows[lane], lane, candidates, square, winner).label;
}

// `square` bounds the squared distance sought, in the frame's units. A row too far away for float32 has a
// limit of infinity or NaN, so all candidates contend.
Match Search::settle(const Rows& data, Index row, Index lane, const Candidates& candidates, float square,
                     Label excluded) const {
  const float limit = (square + ranking_.error[lane]) * (1 + 2 * candidates.frame().relative_error);
  Index nearest = candidates.labels_[candidates.labels_[0] == excluded];
  double least = INFINITY;
  for (Index i = 0; i < candidates.size(); ++i) {
    if (tile_[i * width_ + lane] > limit) continue;
    const Index label = candidates.labels_[i];
    if (label == excluded) continue;
    const double squared = data.distance(row, candidates.centers_->row(label).data());
    if (squared < least) least = squared, nearest = label;
  }
  return {Label(nearest), at_least(std::sqrt(least)), at_most(std::sqrt(least))};
}

void Search::bound_distances(const Rows& data, std::span<const Index> rows, const Candidates& candidates,
                             View<float> out) {
  const Frame frame = candidates.frame();
  data.rank(rows, frame, panels_.data(), tile_.data(), ranking_);
  copy(View<const float>{tile_.data(), std::ssize(rows), candidates.size(), 1, width_},
       out.row_range(0, std::ssize(rows)));
  const float unit = at_most(1 / frame.scale), shrink = 1 - frame.relative_error;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const float error = ranking_.error[i];
    for (float& u : std::span(&out(i, 0), candidates.size()))
      u = std::min(std::sqrt(std::max(0.f, u * shrink - error)) * unit, FLT_MAX / 2);
  }
}

void search_all(const Rows& data, Index n_candidates, Executor& executor,
                const std::function<void(Search&, std::span<const Index>)>& visit) {
  const Index n_rows = data.size();
  const double work_per_row = double(n_candidates + 32) * (data.cols() + 4);
  const Index step = round_up(Executor::items_per_task(n_rows, work_per_row), kMaxLanes);
  executor.run(ceil_div(n_rows, step), n_rows * work_per_row, [&](Executor::Tasks& tasks) {
    Search search(n_candidates, data.cols());
    Index indices[kMaxLanes];
    while (const auto task = tasks.next()) {
      const Index end = std::min(n_rows, (*task + 1) * step);
      for (Index first = *task * step; first < end; first += search.width()) {
        const std::span rows(indices, std::min(search.width(), end - first));
        std::iota(rows.begin(), rows.end(), first);
        visit(search, rows);
      }
    }
  });
}

void match_all(const Rows& data, const Matrix<double>& centers, Executor& executor,
               const std::function<void(Index, std::span<const Match>)>& found) {
  const Candidates candidates(centers);
  search_all(data, centers.rows(), executor, [&](Search& search, std::span<const Index> rows) {
    found(rows.front(), search.find(data, rows, candidates));
  });
}

}  // namespace rbfnet::cluster
