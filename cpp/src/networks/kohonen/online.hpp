// Kohonen's original rule: after each row x, every unit w moves by rate · nearness to the winner · (x − w).
#pragma once

#include "cluster/rows.hpp"
#include "networks/kohonen/lattice.hpp"
#include "networks/kohonen/schedule.hpp"
#include "runtime/random.hpp"

namespace rbfnet::kohonen {

// Each epoch takes the rows in a new random order, on one thread.
void train_online(const cluster::Rows& data, const Lattice& lattice, const Schedule& schedule,
                  Matrix<double>& weights, Random& random, Executor& executor);

}  // namespace rbfnet::kohonen
