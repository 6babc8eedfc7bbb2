#include "train/init/centers.hpp"

#include <algorithm>

#include "cluster/kmeans.hpp"
#include "cluster/rows.hpp"
#include "data/distinct.hpp"

namespace rbfnet::train {

std::vector<Index> distinct_rows(const Matrix<double>& X, Index count, Random& random) {
  const data::DistinctRows distinct(X);
  std::vector<bool> is_taken(distinct.count());
  std::vector<Index> chosen;
  for (const Index row : random.permutation(X.rows())) {
    if (std::ssize(chosen) < count && !is_taken[distinct.numbers[row]]) chosen.push_back(row);
    is_taken[distinct.numbers[row]] = true;
  }
  return chosen;
}

Matrix<double> place_centers(const Matrix<double>& X, const Matrix<double>& coordinates,
                             std::span<const double> weights, CenterRule rule, Index count, Index max_iter,
                             Random& random, Executor& executor) {
  if (rule == CenterRule::random) return Table(X).gather(distinct_rows(X, count, random));
  const cluster::KMeansOptions options{.n_clusters = std::min(count, X.rows()),
                                       .max_iter = max_iter,
                                       .seed = random.bits(),
                                       .weights = weights};
  const cluster::Clustering clusters =
      (rule == CenterRule::online_kmeans ? cluster::online_kmeans : cluster::kmeans)(coordinates, options,
                                                                                     executor);
  // A metric of low rank cannot be undone, so the centres are taken again as means of the raw rows.
  Matrix<double> means(clusters.centers.rows(), X.cols());
  std::vector<double> totals(means.rows());
  for (Index i = 0; i < X.rows(); ++i)
    cluster::absorb(means.row(clusters.labels[i]), totals[clusters.labels[i]], X.row(i),
                    weights.empty() ? 1 : weights[i]);
  std::vector<Index> occupied;
  for (Index j = 0; j < means.rows(); ++j)
    if (totals[j] > 0) occupied.push_back(j);
  return Table(means).gather(occupied);
}

}  // namespace rbfnet::train
