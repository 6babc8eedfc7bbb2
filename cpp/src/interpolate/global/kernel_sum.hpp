// x ↦ Σ weights · K(x, site), directly or by multipoles, whichever costs less.
#pragma once

#include <optional>

#include "interpolate/problem.hpp"
#include "model/activations.hpp"
#include "model/model.hpp"
#include "multipole/fast_sum.hpp"
#include "runtime/lazy.hpp"

namespace rbfnet::interpolate {

model::Units units_of(const Matrix<double>& points, const Spline& spline);

// Always direct. `weights` is n × k.
model::Model direct_sum(const Matrix<double>& points, const Spline& spline, Matrix<double> weights,
                        Executor& executor);

// The same at the points themselves.
Matrix<double> sum_at_points(const Matrix<double>& points, const Spline& spline,
                             const Matrix<double>& weights, Executor& executor);

class KernelSum {
 public:
  // Without `fast`, every sum is direct. With it, each output is within its tolerance.
  // It refers to the points and the weights.
  KernelSum(const Matrix<double>& points, const Spline& spline, const Matrix<double>& weights,
            std::shared_ptr<const multipole::FastSum> fast, std::span<const double> tolerances,
            Executor& executor);

  // `gradients` is n × (k · d), or has no data.
  void evaluate(View<const double> x, View<double> values, View<double> gradients, Executor& executor) const;
  void evaluate_directly(View<const double> x, View<double> values, View<double> gradients,
                         Executor& executor) const;

 private:
  const Matrix<double>&points_, &weights_;
  Spline spline_;
  std::shared_ptr<const multipole::FastSum> fast_;
  std::vector<multipole::Charges> charges_;
  mutable Lazy<model::Model> model_;
  std::optional<model::Activations> activations_;  // for many outputs
};

}  // namespace rbfnet::interpolate
