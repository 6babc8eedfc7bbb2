// The state of Lloyd's algorithm: centres, and the rows nearest to each.
#pragma once

#include "cluster/kmeans.hpp"
#include "cluster/means.hpp"
#include "runtime/random.hpp"

namespace rbfnet::cluster {

class Lloyd {
 public:
  Lloyd(const Rows& data, Matrix<double> centers, Executor& executor);

  // Moves each centre to the mean of its rows, and reassigns them. Returns the sum of the squared moves.
  double iterate(Random& random);

  // The same for centres that the caller has chosen.
  double move_to(Matrix<double> centers);

  // Moves the centres without rows onto rows. Those left over, for lack of distinct rows, are left out of
  // the centres returned.
  Matrix<double> fill_empty_clusters(Random& random);

  // The mean of the features' weighted variances.
  double mean_variance() const;

  const Means& means() const { return means_; }
  Clustering result() const;

 private:
  bool reseed_empty_clusters(Matrix<double>& centers, Random& random) const;
  template <class Use>
  void measure_runs(const Matrix<double>& centers, Use use) const;
  double inertia_about(const Matrix<double>& centers) const;

  const Rows& data_;
  Executor& executor_;
  Matrix<double> centers_;
  Partition partition_;
  Means means_;
};

}  // namespace rbfnet::cluster
