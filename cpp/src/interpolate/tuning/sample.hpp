// What settings are judged on.
#pragma once

#include "interpolate/layout.hpp"

namespace rbfnet::interpolate {

// Sites with their values, and *probes*: places between them, such as a user will ask about.
struct Sample {
  // Without far outliers, or only the void around them would be judged.
  static Sample of(const Table& points, const Table& values, const Layout& layout, Executor& executor);

  // A random part of the sites, with all the probes.
  Sample thinned(Index most_sites, Executor& executor) const;
  Sample under(const Chart& chart, Executor& executor) const;

  SharedSites sites;
  Matrix<double> values, probes;
  Matrix<double> given_sites, given_probes;  // before the chart
};

}  // namespace rbfnet::interpolate
