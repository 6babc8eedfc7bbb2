// The variance of a spline's error, as if the values were a Gaussian process with the kernel as its
// covariance.
#pragma once

#include "interpolate/kriging/hierarchy.hpp"
#include "interpolate/kriging/patch.hpp"

namespace rbfnet::interpolate {

// Variances are exact for up to kMostExact sites, and for a spline of each query's `n_neighbors`. Otherwise
// they are conditional on the sites that Hierarchy::surround gives, and so slightly too large.
class Kriging {
 public:
  static constexpr Index kMostExact = 2000;

  Kriging(SharedSites sites, const Spline& spline, std::optional<Index> n_neighbors, Executor& executor);
  Kriging(const Kriging&) = delete;

  // Of a new observation at each query, with the usual smoothing as its noise.
  std::vector<double> variances(const Matrix<double>& x, Executor& executor) const;
  // Of the value at each of these sites, given the others.
  std::vector<double> loo_variances(std::span<const Index> rows, Executor& executor) const;

 private:
  std::vector<Index> rows_around(std::span<const double> query, Index extra) const;

  SharedSites sites_;
  Process process_;
  std::optional<Index> n_neighbors_;
  double noise_;
  std::optional<Hierarchy> hierarchy_;
  std::optional<Patch> whole_;
};

// How many of the nearest sites a patch around one point takes.
Index near_count(const Process& process);

}  // namespace rbfnet::interpolate
