// The leave-one-out error of a Parzen network as a function of its widths, and the gradient of that error.
#pragma once

#include "data/folds.hpp"
#include "parzen/points.hpp"

namespace rbfnet::parzen {

class ParzenError {
 public:
  // The units pool the points by `groups`. Each point in `queries` is predicted with its own share taken out
  // of its unit's weight, values and position.
  ParzenError(const Points& points, const Grouping& groups, std::span<const Index> queries);

  struct Score {
    data::Losses losses;           // each query's weighted squared error
    std::vector<double> gradient;  // of their mean, by the widths' logarithms
    double typical_gap = 0;        // the median of −log₂ φ at a query's nearest unit
  };
  Score evaluate(std::span<const double> log_widths, bool with_gradient, Executor& executor) const;

 private:
  class Block;

  Matrix<double> centers_;
  Matrix<double> terms_;  // a column for each unit: its weight times its values, then its weight
  Points queries_;
  std::vector<Index> own_units_;
};

}  // namespace rbfnet::parzen
