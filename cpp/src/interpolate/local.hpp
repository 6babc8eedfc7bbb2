// Interpolation from each query's nearest points, as SciPy's `neighbors` does it.
#pragma once

#include <optional>

#include "interpolate/local_guard.hpp"
#include "interpolate/tuning.hpp"
#include "neighbors/kd_tree.hpp"
#include "runtime/table.hpp"

namespace rbfnet::interpolate {

// Unless it is guarded (see local_guard.hpp), a neighbourhood that determines no spline throws
// SingularSystem.
class LocalInterpolant {
 public:
  // `n_neighbors` may exceed the number of points.
  LocalInterpolant(Scatter scatter, Spline spline, Index n_neighbors, bool is_guarded, Executor& executor);

  // `values` is n × k. `gradients` is n × (k·d), with each value's d derivatives together, or has no data.
  void evaluate(const Table& x, View<double> values, View<double> gradients, Executor& executor) const;

  // Each point's values minus their prediction from the nearest others.
  Matrix<double> loo_residuals(Executor& executor) const;

  const Scatter& scatter() const { return scatter_; }
  const Spline& spline() const { return spline_; }
  const neighbors::NeighborSearch& search() const { return search_; }

 private:
  Scatter scatter_;
  Spline spline_;
  Index n_neighbors_;
  neighbors::NeighborSearch search_;
  std::optional<Guard> guard_;
};

// Chooses by the leave-one-out error on a sample of the points, guarded if it chooses the smoothing.
Spline tune_local(const Scatter& scatter, Spline spline, Index n_neighbors, const Tuning& tuning,
                  Executor& executor);

}  // namespace rbfnet::interpolate
