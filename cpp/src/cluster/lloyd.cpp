#include "cluster/lloyd.hpp"

#include <cmath>
#include <numeric>

#include "cluster/reassign.hpp"
#include "cluster/seeding.hpp"

namespace rbfnet::cluster {

Lloyd::Lloyd(const Rows& data, Matrix<double> centers, Executor& executor)
    : data_(data),
      executor_(executor),
      centers_(std::move(centers)),
      partition_(data, centers_, executor),
      means_(data, partition_, executor) {}

double Lloyd::iterate(Random& random) {
  Matrix<double> centers = centers_;
  for (Index label = 0; label < centers.rows(); ++label)
    if (means_.counts()[label] > 0) std::ranges::copy(means_.points().row(label), centers.row(label).begin());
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
    reassign(data_, centers_, drift, partition_, executor_);
    means_.update();
  }
  return shift;
}

// Calls `use(run, squared distances of its rows from their centre)`.
template <class Use>
void Lloyd::measure_runs(const Matrix<double>& centers, Use use) const {
  partition_.for_each_run(data_.work_per_row(), executor_, [&](const Run& run) {
    std::vector<double> squared(run.count);
    data_.distances(partition_.rows(run), centers.row(run.label).data(), squared.data());
    use(run, squared);
  });
}

bool Lloyd::reseed_empty_clusters(Matrix<double>& centers, Random& random) const {
  const Index n_empty = std::ranges::count(means_.counts(), 0);
  if (n_empty == 0) return false;
  std::vector<double> distances(data_.size());
  measure_runs(centers, [&](const Run& run, std::span<const double> squared) {
    for (Index i = 0; const Index row : partition_.rows(run)) distances[row] = squared[i++];
  });
  const auto seeds = choose_more_seeds(data_, std::move(distances), n_empty, random, executor_);
  for (Index label = 0; const Index row : seeds) {
    while (means_.counts()[label] > 0) ++label;
    data_.read(row, centers.row(label++));
  }
  return !seeds.empty();
}

// Each round puts a centre on a row that had none, and moves no centre that has rows, so it ends.
Matrix<double> Lloyd::fill_empty_clusters(Random& random) {
  for (Matrix<double> centers = centers_; reseed_empty_clusters(centers, random);) move_to(centers);
  std::vector<Index> occupied;
  for (Index label = 0; label < centers_.rows(); ++label)
    if (means_.counts()[label] > 0) occupied.push_back(label);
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

// The sum of squares within the clusters plus that between them.
double Lloyd::mean_variance() const {
  std::vector<double> mean(data_.cols());
  double total = 0, sum_of_squares = inertia_about(means_.points());
  for (Index label = 0; label < means_.points().rows(); ++label)
    if (means_.counts()[label] > 0) absorb(mean, total, means_.points().row(label), means_.counts()[label]);
  for (Index label = 0; label < means_.points().rows(); ++label)
    if (means_.counts()[label] > 0)
      sum_of_squares += means_.counts()[label] * Rows(means_.points()).distance(label, mean.data());
  return sum_of_squares / total / data_.cols();
}

Clustering Lloyd::result() const {
  std::vector<Label> labels(data_.size());
  partition_.for_each_run(32, executor_, [&](const Run& run) {
    for (const Index row : partition_.rows(run)) labels[row] = Label(run.label);
  });
  return {centers_, std::move(labels), means_.counts(), inertia_about(centers_)};
}

}  // namespace rbfnet::cluster
