// The hidden layer's values, written out in full.
#pragma once

#include <limits>

#include "model/precision.hpp"

namespace rbfnet::model {

class Activations {
 public:
  // Without `with_float32`, even float32 rows are computed in float64.
  Activations(const Units& units, bool with_float32, Executor& executor);

  const PrecisionTiers& tiers() const { return tiers_; }

  // out (n × m) ← φ, or the basis's arguments ρ² if `squared_distances`.
  template <class Q>
  void write(const Table& X, View<Q> out, bool squared_distances, Executor& executor) const;

 private:
  PrecisionTiers tiers_;
};

// The same in one call, in the precision of X.
template <class Q>
void write_activations(const Units& units, const Table& X, View<Q> out, bool squared_distances,
                       Executor& executor);

struct Nearest {
  Index unit = 0;
  double square = std::numeric_limits<double>::infinity();  // ρ²
};

// The unit nearest to each row, by the units' own widths.
std::vector<Nearest> nearest_units(Units units, const Table& X, Executor& executor);

// Each row's coordinates, up to a common shift and factor, in the part of the metric that all units share.
Matrix<double> metric_coordinates(const Units& units, const Table& X, Executor& executor);

}  // namespace rbfnet::model
