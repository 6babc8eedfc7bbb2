// Interpolation from each query's nearest points, as SciPy's `neighbors` does it.
#pragma once

#include <optional>

#include "interpolate/interpolant.hpp"
#include "interpolate/kriging/kriging.hpp"
#include "interpolate/local/guard.hpp"
#include "runtime/lazy.hpp"

namespace rbfnet::interpolate {

// Unless it is guarded (see guard.hpp), a neighbourhood that determines no spline throws SingularSystem.
// A value that is NaN makes that output NaN wherever it is among the neighbours.
class LocalInterpolant : public Interpolant {
 public:
  // There are more sites than `n_neighbors`.
  LocalInterpolant(SharedSites sites, Matrix<double> values, const Spline& spline, Index n_neighbors,
                   bool is_guarded, Executor& executor);

  void evaluate(const Matrix<double>& x, View<double> values, View<double> gradients,
                Executor& executor) const override;
  void write_deviations(const Matrix<double>& x, View<double> out, Executor& executor) const override;
  Matrix<double> loo_residuals(Executor& executor) const override;
  std::unique_ptr<Interpolant> with_values(Matrix<double> values, Executor& executor) const override;

 private:
  SharedSites sites_;
  std::vector<double> blend_;  // see StencilBatch
  Spline spline_;
  Index n_neighbors_;
  std::optional<Guard> guard_;
  mutable Lazy<Kriging> kriging_;
};

// By the leave-one-out error on a sample of the sites. It refers to its arguments.
Judge local_judge(const Sites& sites, const Matrix<double>& values, Index n_neighbors, bool is_guarded,
                  Executor& executor);

}  // namespace rbfnet::interpolate
