// The hidden layer's values, written out in full.
#pragma once

#include "model/ladder.hpp"

namespace rbfnet {

class Activations {
 public:
  // Without `with_float32`, even float32 rows are computed in float64.
  Activations(const Units& units, bool with_float32, Executor& executor);

  const Ladder& ladder() const { return ladder_; }

  // out (n × m) ← φ, or the basis's arguments ρ² if `squared_distances`.
  template <class Q>
  void write(const Table& X, View<Q> out, bool squared_distances, Executor& executor) const;

 private:
  Ladder ladder_;
};

// Calls `visit(row, unit, ρ²)` for every pair. One thread sees all of a row's units, in order.
template <class Visit>
void for_each_squared_distance(Units units, const Table& X, Executor& executor, Visit visit) {
  units.basis = Basis::linear;
  Activations(units, false, executor).ladder().for_each_block(
      X, false, 0, 16.0 * units.count(), executor, [&](const auto& layer, const auto& block, Index row) {
        layer.for_each_tile(block, [&](Index first, Index count) {
          for (Index j = 0; j < count; ++j)
            for (Index i = 0; i < block.n_rows; ++i) visit(row + i, first + j, double(block.tile[j * layer.lanes() + i]));
        });
      });
}

// Each row's coordinates, up to a common shift and factor, in the part of the metric that all units share.
Matrix<double> metric_coordinates(const Units& units, const Table& X, Executor& executor);

}  // namespace rbfnet
