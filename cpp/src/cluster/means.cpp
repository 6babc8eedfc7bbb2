#include "cluster/means.hpp"

#include <cmath>

namespace rbfnet::cluster {
namespace {

// A mean is summed afresh when its incremental updates, which round, are large beside a member's distance
// from it.
constexpr double kMostWear = 64;

// Returns the rows' total weight. The sum is taken about one of them, so that equal rows give that row
// exactly.
double weighted_mean(const Rows& data, std::span<const Index> rows, std::span<double> mean) {
  const auto origin = std::ranges::find_if(rows, [&](Index row) { return data.weight(row) > 0; });
  if (origin == rows.end()) return 0;
  const double total = data.total_weight(rows);
  std::vector<double> sum(mean.size());
  data.read(*origin, mean);
  data.sum_offsets(rows, mean.data(), sum.data());
  for (std::size_t j = 0; j < mean.size(); ++j) mean[j] += sum[j] / total;
  return total;
}

// Σ weight × distance
double moment(const Rows& data, std::span<const Index> rows, const double* point) {
  std::vector<double> squared(rows.size());
  data.distances(rows, point, squared.data());
  double total = 0;
  for (Index i = 0; const Index row : rows) total += data.weight(row) * std::sqrt(squared[i++]);
  return total;
}

}  // namespace

Means::Means(const Rows& data, const Partition& partition, Executor& executor)
    : data_(data),
      partition_(partition),
      executor_(executor),
      points_(partition.n_clusters(), data.cols()),
      counts_(points_.rows()),
      wear_(points_.rows(), INFINITY) {
  recompute_stale();
}

void Means::update() {
  const double work_per_cluster = data_.work_per_row() * data_.size() / points_.rows() / 4;
  executor_.for_each_range(points_.rows(), work_per_cluster, [&](Index first, Index count) {
    for (Index label = first; label < first + count; ++label)
      if (!adjust(label)) wear_[label] = INFINITY;
  });
  if (std::ranges::count(wear_, INFINITY) > 0) recompute_stale();
}

// Reads only the rows that came and went. Returns false where that would be slower or less accurate.
bool Means::adjust(Index label) {
  const auto members = partition_.rows(label), arrivals = partition_.arrivals(label);
  std::vector<Index> departures;
  for (const auto piece : partition_.departures(label))
    departures.insert(departures.end(), piece.begin(), piece.end());
  if (arrivals.empty() && departures.empty()) return true;
  if (2 * (arrivals.size() + departures.size()) > members.size()) return false;
  const double total = data_.total_weight(members);
  if (total <= counts_[label] / 2 || total >= counts_[label] * 2) return false;

  const auto mean = points_.row(label);
  std::vector<double> gained(mean.size()), lost(mean.size());
  data_.sum_offsets(arrivals, mean.data(), gained.data());
  data_.sum_offsets(departures, mean.data(), lost.data());
  wear_[label] += (moment(data_, arrivals, mean.data()) + moment(data_, departures, mean.data())) / total;
  for (std::size_t j = 0; j < mean.size(); ++j) mean[j] += (gained[j] - lost[j]) / total;
  counts_[label] = total;
  const Index member = *std::ranges::find_if(members, [&](Index row) { return data_.weight(row) > 0; });
  return wear_[label] <= kMostWear * std::sqrt(data_.distance(member, mean.data()));
}

void Means::recompute_stale() {
  Matrix<double> means(partition_.n_slots(), data_.cols());
  std::vector<std::pair<Index, double>> partial_weights(means.rows());
  partition_.for_each_run(data_.work_per_row(), executor_, [&](const Run& run) {
    if (std::isinf(wear_[run.label]))
      partial_weights[run.slot] = {run.label,
                                   weighted_mean(data_, partition_.rows(run), means.row(run.slot))};
  });
  for (Index label = 0; label < points_.rows(); ++label)
    if (std::isinf(wear_[label])) counts_[label] = wear_[label] = 0;
  for (Index slot = 0; slot < means.rows(); ++slot)
    if (const auto [label, weight] = partial_weights[slot]; weight > 0)
      absorb(points_.row(label), counts_[label], means.row(slot), weight);
}

}  // namespace rbfnet::cluster
