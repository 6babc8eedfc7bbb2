// The places where values are known, as the solvers take them.
#pragma once

#include <memory>

#include "interpolate/rounding.hpp"
#include "neighbors/kd_tree.hpp"

namespace rbfnet::interpolate {

// Finite, in plain Euclidean coordinates, and with no two of zero smoothing in one place.
struct Sites {
  Matrix<double> points;            // n × d
  std::vector<double> shares;       // n: each point's smoothing is this times Spline::smoothing
  std::vector<Rounding> roundings;  // d
  // Whether monomials that the points cannot tell apart are left out, where otherwise they are an error.
  bool drops_monomials;
  neighbors::NeighborSearch search;

  Index size() const { return points.rows(); }
  Index n_axes() const { return points.cols(); }
  Sites select(std::span<const Index> rows, Executor& executor) const;
};

using SharedSites = std::shared_ptr<const Sites>;

}  // namespace rbfnet::interpolate
