// The temperatures of an annealing run.
#pragma once

#include "networks/hopfield/weights.hpp"

namespace rbfnet::hopfield {

// Cooling starts at the largest deviation of any unit's field under random states, and ends where the weak
// fields are frozen. More sweeps go to the temperatures at which many units freeze.
class AnnealingSchedule {
 public:
  // `resting_fields` are sizes of fields at a local minimum, in rising order.
  AnnealingSchedule(const SparseWeights& weights, std::vector<double> resting_fields);

  // The largest weight. Temperatures are multiples of it, so that no scale can overflow.
  double unit() const { return unit_; }
  // For a `progress` above 0 and up to 1.
  double temperature(double progress) const;
  // Whether float32's rounding of a field stays far below the last temperature.
  bool suits_float32() const { return temperature(1) > 1e-5 * field_bound_; }

 private:
  double level(double index) const;

  double unit_ = 1, hot_ = 1;
  double field_bound_ = 1;  // a bound on any field's sum over the weights
  std::vector<double> times_ = {
      0};  // the time at which each level of a geometric series of temperatures is passed
};

}  // namespace rbfnet::hopfield
