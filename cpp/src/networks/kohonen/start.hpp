// The initial weights of a Kohonen map.
#pragma once

#include "cluster/rows.hpp"
#include "networks/kohonen/lattice.hpp"
#include "runtime/random.hpp"

namespace rbfnet::kohonen {

// A flat sheet along the two principal axes of a sample of the rows, with its longer side on the first.
Matrix<double> principal_sheet(const cluster::Rows& data, const Lattice& lattice, Random& random,
                               Executor& executor);

// A row drawn for each unit.
Matrix<double> random_rows(const cluster::Rows& data, const Lattice& lattice, Random& random);

}  // namespace rbfnet::kohonen
