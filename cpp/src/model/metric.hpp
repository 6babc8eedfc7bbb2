#pragma once

#include <vector>

#include "kernels/kernels.hpp"
#include "model/units.hpp"
#include "runtime/executor.hpp"

namespace rbfnet::model {

// The widths and inverse covariances of a layer, factorised into the cheapest equivalent form:
// ρ = ‖Fⱼ S (x − cⱼ)‖, where all centres share S, so that it is applied once a row and not once a pair.
struct Metric {
  // Rejects units that are not finite, widths that are not positive and matrices that are no metric.
  Metric(const Units& units, Executor& executor);

  std::vector<double> scales;  // S where it is diagonal; powers of two wherever Fⱼ can take the rest
  Matrix<double> projection;   // S otherwise, rank × d
  LocalMetric local = LocalMetric::none;
  Matrix<double> factors;  // a row for each Fⱼ: 1 number (none, scalar), rank (diagonal) or d × d (full)

  Index rank() const { return projection.empty() ? std::ssize(scales) : projection.rows(); }
  bool mixes_features() const { return !projection.empty() || local == LocalMetric::full; }
};

// The simplest form that expresses the arrays of some units.
MetricForm form_of(const Units& units);

}  // namespace rbfnet::model
