// A trained Kohonen map: immutable, and safe to share between threads.
#pragma once

#include "cluster/nearest.hpp"
#include "networks/kohonen/lattice.hpp"

namespace rbfnet::kohonen {

struct State {
  Lattice lattice;
  Matrix<double> weights;  // units × features
  VoronoiMeans voronoi;    // of all rows seen
  double n_trained;        // how many had been seen when the schedule last ran
};

class Map {
 public:
  Map(State state, Executor& executor);
  Map(const Map&) = delete;

  const State& state() const { return state_; }

  // The nearest unit to each row, the first on ties.
  void predict(const Table& X, std::span<Index> winners, Executor& executor) const;
  // The mean distance of the rows from their winners.
  double quantization_error(const Table& X, Executor& executor) const;
  // The share of rows whose two nearest units are not adjacent; NaN if there is only one.
  double topographic_error(const Table& X, Executor& executor) const;
  // Each unit's mean distance from the units adjacent to it.
  std::vector<double> u_matrix(Executor& executor) const;

 private:
  template <class Use>
  void for_each_winner(const Table& X, Executor& executor, Use use) const;

  State state_;
  int exponent_;
  Matrix<double> units_;  // the weights times 2 to that power
  cluster::Candidates candidates_;
};

}  // namespace rbfnet::kohonen
