// The temperatures of an annealing run.
#pragma once

#include "networks/hopfield/weights.hpp"

namespace rbfnet::hopfield {

// Cooling starts where random neighbours barely hold the most strongly linked unit, and ends where weak
// fields hold fast. It lingers where many units freeze, and hurries across scales at which nothing happens.
class AnnealingSchedule {
 public:
  // `resting_fields` are sizes of fields at a local minimum, in rising order.
  AnnealingSchedule(const SparseWeights& weights, std::vector<double> resting_fields);

  // The largest weight. Temperatures are multiples of it, so that no scale can overflow.
  double unit() const { return unit_; }
  // For a `progress` above 0 and up to 1.
  double temperature(double progress) const;
  // Whether float32's rounding of a field stays far below the last temperature.
  bool suits_float32() const { return temperature(1) > 1e-5 * reach_; }

 private:
  double rung(double index) const;

  double unit_ = 1, hot_ = 1;
  double reach_ = 1;                 // a bound on any field's sum over the weights
  std::vector<double> times_ = {0};  // at which a ladder of falling temperatures is passed
};

}  // namespace rbfnet::hopfield
