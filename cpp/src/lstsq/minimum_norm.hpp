// Least squares of any shape and rank, on a stored matrix.
#pragma once

#include "linalg/triangle.hpp"

namespace rbfnet::lstsq {

// The shortest x that minimises ‖Ax − B‖, where `system` is [A | B] and A has `n_columns`. A column counts as
// dependent on others if they reproduce it to `tolerance` of its own length, whatever that length is.
Matrix<double> solve_minimum_norm(linalg::Panels<double> system, Index n_columns, double tolerance,
                                  Executor& executor);

// U⁻¹ times the columns `cols` of the panels that hold U.
Matrix<double> back_substitute(const linalg::Triangle& upper, Range cols, Executor& executor);

}  // namespace rbfnet::lstsq
