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

}  // namespace rbfnet
