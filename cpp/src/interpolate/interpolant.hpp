#pragma once

#include "interpolate/problem.hpp"
#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

// A spline through values at the sites, global or local. It is immutable, and safe to share between threads.
class Interpolant {
 public:
  virtual ~Interpolant() = default;

  // `values` is n × k. `gradients` is n × (k·d), with each value's d derivatives together, or has no data.
  virtual void evaluate(const Matrix<double>& x, View<double> values, View<double> gradients,
                        Executor& executor) const = 0;
  // out (n × k) ← the kriging deviation of a new observation.
  virtual void write_deviations(const Matrix<double>& x, View<double> out, Executor& executor) const = 0;
  // Each site's values less their prediction from the others.
  virtual Matrix<double> loo_residuals(Executor& executor) const = 0;
  // The same spline through other values, sharing what depends on the sites alone.
  virtual std::unique_ptr<Interpolant> with_values(Matrix<double> values, Executor& executor) const = 0;

  const Matrix<double>& values() const { return values_; }
  // Null if it is local.
  virtual const Coefficients* coefficients() const { return nullptr; }

 protected:
  explicit Interpolant(Matrix<double> values) : values_(std::move(values)) {}

  Matrix<double> values_;
};

}  // namespace rbfnet::interpolate
