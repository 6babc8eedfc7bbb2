// How far a new observation may lie from the prediction.
#pragma once

#include <vector>

#include "model/units.hpp"
#include "runtime/table.hpp"

namespace rbfnet::model {

// The spread is `noise` within `radius` of an anchor, which is where the training rows were. Further out it
// rises with the distance to the nearest anchor, towards `deviation`, or without end if the network itself
// does.
struct Uncertainty {
  Units anchors;
  double radius = 1;
  std::vector<double> noise, deviation;  // for each output
  bool is_bounded = true;

  Matrix<double> spread(const Table& X, Executor& executor) const;
};

}  // namespace rbfnet::model
