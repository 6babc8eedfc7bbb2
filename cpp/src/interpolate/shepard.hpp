// Shepard's method: the mean of the nearest samples' values, weighted by a negative power of their distance.
#pragma once

#include "neighbors/kd_tree.hpp"
#include "runtime/table.hpp"

namespace rbfnet::interpolate {

// weights ← distance^−power over their sum. Neighbours at distance 0 share all the weight.
void inverse_distance_weights(std::span<const neighbors::Neighbor> neighbors, double power,
                              std::span<double> weights);

// out ← Σ weights(0, i) · values.row(neighbors[i].index), for an `out` of one row.
void weighted_sum(std::span<const neighbors::Neighbor> neighbors, View<const double> weights,
                  const Matrix<double>& values, View<double> out);

class Shepard {
 public:
  // `n_neighbors` may exceed the number of rows.
  Shepard(const Table& X, const Table& y, Index n_neighbors, double power, Executor& executor);

  // On a sample, the result is the mean value of all the samples there, however many they are.
  template <class T>
  void predict(const Table& X, View<T> out, Executor& executor) const;

  const Matrix<double>& points() const { return points_; }
  const Matrix<double>& values() const { return values_; }
  Index n_neighbors() const { return n_neighbors_; }
  double power() const { return power_; }

 private:
  Matrix<double> means_at(const Matrix<double>& scaled_queries, Executor& executor) const;
  void average_duplicates(Executor& executor);

  Matrix<double> points_, values_;
  Index n_neighbors_;
  double power_;
  double scale_;  // a power of two on the coordinates, which keeps squared distances in range
  neighbors::NeighborSearch search_;
  Matrix<double> place_means_;  // at the first sample of each place; empty if no two share one
};

}  // namespace rbfnet::interpolate
