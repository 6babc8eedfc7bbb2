#include "cluster/lloyd.hpp"

#include <cmath>
#include <numeric>

#include "cluster/reassign.hpp"
#include "cluster/seeding.hpp"

namespace rbfnet {
namespace {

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

double pass_work(const Rows& data) { return 16.0 * (data.cols() + 4); }

}  // namespace

Lloyd::Lloyd(const Rows& data, Matrix<double> centers, Executor& executor)
    : data_(data),
      executor_(executor),
      centers_(std::move(centers)),
      partition_(data, centers_, executor),
      changed_(centers_.rows(), true),
      means_(centers_),
      counts_(centers_.rows()) {
  update_means();
}

void Lloyd::update_means() {
  Matrix<double> means(partition_.n_slots(), data_.cols());
  std::vector<std::pair<Index, double>> shares(means.rows());
  partition_.for_each_run(pass_work(data_), executor_, [&](const Run& run) {
    if (changed_[run.label])
      shares[run.slot] = {run.label, weighted_mean(data_, partition_.rows(run), means.row(run.slot))};
  });
  for (Index label = 0; label < means_.rows(); ++label)
    if (changed_[label]) counts_[label] = 0;
  for (Index slot = 0; slot < means.rows(); ++slot)
    if (const auto [label, weight] = shares[slot]; weight > 0)
      absorb(means_.row(label), counts_[label], means.row(slot), weight);
}

double Lloyd::iterate(Random& random) {
  Matrix<double> centers = centers_;
  for (Index label = 0; label < centers.rows(); ++label)
    if (counts_[label] > 0) std::ranges::copy(means_.row(label), centers.row(label).begin());
  data_.round(centers.values());
  reseed_empty_clusters(centers, random);
  return move_to(std::move(centers));
}

double Lloyd::move_to(Matrix<double> centers) {
  std::vector<float> drift(centers.rows());
  double shift = 0;
  for (Index label = 0; label < centers.rows(); ++label) {
    const double squared = Rows(centers).distance(label, centers_.row(label).data());
    if (squared > 0) drift[label] = at_least(std::sqrt(squared));
    shift += squared;
  }
  centers_ = std::move(centers);
  if (shift > 0) {
    changed_ = reassign(data_, centers_, drift, partition_, executor_);
    update_means();
  }
  return shift;
}

// Calls `use(run, squared distances of its rows from their centre)`.
template <class Use>
void Lloyd::measure_runs(const Matrix<double>& centers, Use use) const {
  partition_.for_each_run(pass_work(data_), executor_, [&](const Run& run) {
    std::vector<double> squared(run.count);
    data_.distances(partition_.rows(run), centers.row(run.label).data(), squared.data());
    use(run, squared);
  });
}

bool Lloyd::reseed_empty_clusters(Matrix<double>& centers, Random& random) const {
  const Index n_empty = std::ranges::count(counts_, 0);
  if (n_empty == 0) return false;
  std::vector<double> distances(data_.size());
  measure_runs(centers, [&](const Run& run, std::span<const double> squared) {
    for (Index i = 0; const Index row : partition_.rows(run)) distances[row] = squared[i++];
  });
  const auto seeds = choose_more_seeds(data_, std::move(distances), n_empty, random, executor_);
  for (Index label = 0; const Index row : seeds) {
    while (counts_[label] > 0) ++label;
    data_.read(row, centers.row(label++));
  }
  return !seeds.empty();
}

// Each round puts a centre on a row that had none, and moves no centre that has rows, so it ends.
Matrix<double> Lloyd::fill_empty_clusters(Random& random) {
  for (Matrix<double> centers = centers_; reseed_empty_clusters(centers, random);) move_to(centers);
  std::vector<Index> occupied;
  for (Index label = 0; label < centers_.rows(); ++label)
    if (counts_[label] > 0) occupied.push_back(label);
  return Table(centers_).gather(occupied);
}

double Lloyd::inertia_about(const Matrix<double>& centers) const {
  std::vector<double> parts(partition_.n_slots());
  measure_runs(centers, [&](const Run& run, std::span<const double> squared) {
    double part = 0;
    for (Index i = 0; const Index row : partition_.rows(run)) part += data_.weight(row) * squared[i++];
    parts[run.slot] = part;
  });
  return std::reduce(parts.begin(), parts.end());
}

// The spread within the clusters plus that between them.
double Lloyd::mean_variance() const {
  std::vector<double> mean(data_.cols());
  double total = 0, spread = inertia_about(means_);
  for (Index label = 0; label < means_.rows(); ++label)
    if (counts_[label] > 0) absorb(mean, total, means_.row(label), counts_[label]);
  for (Index label = 0; label < means_.rows(); ++label)
    spread += counts_[label] * Rows(means_).distance(label, mean.data());
  return spread / total / data_.cols();
}

Clustering Lloyd::result() const {
  std::vector<Label> labels(data_.size());
  partition_.for_each_run(32, executor_, [&](const Run& run) {
    for (const Index row : partition_.rows(run)) labels[row] = Label(run.label);
  });
  return {centers_, std::move(labels), counts_, inertia_about(centers_)};
}

}  // namespace rbfnet
