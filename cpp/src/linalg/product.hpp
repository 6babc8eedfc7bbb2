#pragma once

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// left · right, in any layouts.
Matrix<double> multiply(View<const double> left, View<const double> right, Executor& executor);

}  // namespace rbfnet::linalg
