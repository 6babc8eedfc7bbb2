// An interpolant through all the points at once.
#pragma once

#include "interpolate/dense_system.hpp"
#include "interpolate/tuning.hpp"

namespace rbfnet::interpolate {

// How far a point's coordinates may be off by rounding, and whether a polynomial that the points cannot
// determine is left out, where otherwise it is an error.
struct Tolerance {
  double resolution;
  bool is_guarded;
};

class DenseInterpolant {
 public:
  // Solves for the coefficients, unless they are given.
  DenseInterpolant(Scatter scatter, const Spline& spline, const Tolerance& tolerance,
                   std::optional<Coefficients> known, Executor& executor);

  const Scatter& scatter() const { return scatter_; }
  const Spline& spline() const { return spline_; }
  const Coefficients& coefficients() const { return coefficients_; }

  // `gradients` is n × (k · d), or has no data.
  void evaluate(View<const double> x, View<double> values, View<double> gradients, Executor& executor) const;
  // Factorises anew, since keeping the factors would take O(n²) memory.
  Matrix<double> loo_residuals(Executor& executor) const;

 private:
  void require_met(Executor& executor) const;
  template <class Use>
  auto with_system(Executor& executor, Use use) const;

  Scatter scatter_;
  Spline spline_;
  Tolerance tolerance_;
  Polynomials polynomials_;
  Coefficients coefficients_;
  model::Model kernel_sum_;
};

// The width and smoothing with the least leave-one-out error that do not overshoot between the points.
Spline tune_dense(const Scatter& scatter, Spline spline, const Tuning& tuning, const Tolerance& tolerance,
                  Executor& executor);

}  // namespace rbfnet::interpolate
