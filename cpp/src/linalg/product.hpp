#pragma once

#include "kernels/kernels.hpp"
#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// left · right, in any layouts.
Matrix<double> multiply(View<const double> left, View<const double> right, Executor& executor);

// out ⟵ left · right, for many columns and a `left` that the caches hold. The rows of `out` are contiguous.
void multiply_wide(View<const double> left, View<const double> right, View<double> out, Update update,
                   Executor& executor);

}  // namespace rbfnet::linalg
