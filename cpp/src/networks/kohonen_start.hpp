// The weights from which a Kohonen map sets out.
#pragma once

#include "cluster/rows.hpp"
#include "networks/kohonen_lattice.hpp"
#include "runtime/random.hpp"

namespace rbfnet {

// A flat sheet along the two principal axes of a sample of the rows, with its longer side on the first.
Matrix<double> principal_sheet(const Rows& data, const Lattice& lattice, Random& random, Executor& executor);

// A row drawn for each unit.
Matrix<double> random_rows(const Rows& data, const Lattice& lattice, Random& random);

}  // namespace rbfnet
