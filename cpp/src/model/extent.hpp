// How far the centres lie from their middle, in widths. Rounding errors grow with these distances.
#pragma once

#include <span>
#include <vector>

#include "model/metric.hpp"

namespace rbfnet::model {

struct Extent {
  // `least_gauge` is empty, or raises the gauge of features that matter outside the metric.
  Extent(const Units& units, const Metric& metric, std::span<const double> least_gauge);

  std::vector<double> origin;  // the centres' median, which an outlier cannot move
  // The most widths that one step of each feature makes for any centre.
  // A query's *reach* is ‖gauge ∘ (x − origin)‖.
  std::vector<double> gauge;

  struct Center {
    double distance;  // ρ from the origin
    double reach;     // the same if no features cancelled in the metric, which is what rounding sees
    double share;     // this centre's gauge as a fraction of the common one
    double stretch;   // the most ρ that one unit of a query's reach can make
  };
  std::vector<Center> centers;
};

}  // namespace rbfnet::model
