// Estimates of rounding error, which decide the precision and the form that a query may be computed in.
//
// Errors are in units of the precision's ε. Those of different terms are taken as independent and added in
// quadrature, with constants for five standard deviations; tests/kernels/test_float32.py hunts for a breach.
#pragma once

#include <span>
#include <vector>

#include "model/layer.hpp"

namespace rbfnet::model {

// For one unit, over all queries within some reach.
struct UnitError {
  double size;      // the largest |φ|
  double absolute;  // the error of φ anywhere
  double position;  // the error of ρ, or of ρ² in the expanded form, near the centre
  double relative;  // the error of ln φ anywhere, for a basis that decays
};

std::vector<UnitError> unit_errors(const Units& units, const Metric& metric, const Extent& extent, Form form,
                                   Loading loading, double reach);

// The largest error of any one activation, relative to max(1, |φ|).
double activation_error(std::span<const UnitError> units);

// The error of Σ wⱼφⱼ.
double weighted_sum_error(std::span<const UnitError> units, std::span<const double> weights);

// The error of Σ wⱼφⱼ / Σ φⱼ.
double weighted_mean_error(std::span<const UnitError> units, std::span<const double> weights);

}  // namespace rbfnet::model
