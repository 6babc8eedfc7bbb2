#pragma once

#include "kernels/basis.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::model {

// A hidden layer as users give and read it, in the units of X: m centres in d features.
struct Units {
  Matrix<double> centers;         // m × d
  Matrix<double> sigma{1, 1, 1};  // (1 or m) × (1 or d)
  Matrix<double> inv_cov{};       // empty, d × d, or m such matrices one below another
  Basis basis = Basis::gaussian;
  Norm norm = Norm::euclidean;
  // Training can also leave axes A (rank × d) that all units share, along which each has its own widths:
  // ρ = ‖A(x − c) / σ‖, with sigma m × rank and no inv_cov. That is a matrix for each centre at a diagonal's
  // cost.
  Matrix<double> projection{};

  Index count() const { return centers.rows(); }
  Index n_features() const { return centers.cols(); }
  double width(Index center, Index feature) const {
    return sigma(sigma.rows() > 1 ? center : 0, sigma.cols() > 1 ? feature : 0);
  }
};

// What all units share of their metric, and what each has of its own.
struct MetricForm {
  bool has_projection = false;  // whether the shared part mixes the features
  LocalMetric local = LocalMetric::scalar;
};

// The same Euclidean units, with a projection multiplied out into an inv_cov for each centre.
Units without_projection(Units units);

}  // namespace rbfnet::model
