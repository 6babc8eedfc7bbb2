// Factorisations of the small symmetric matrices that describe a metric.
#pragma once

#include <string_view>

#include "runtime/matrix.hpp"

namespace rbfnet::linalg {

// F with FᵀF = matrix, and as many rows as the matrix has rank. Rejects, under `name`, a matrix that is
// asymmetric or indefinite beyond what inverting it or storing it in float32 could explain.
Matrix<double> semidefinite_factor(View<const double> matrix, std::string_view name);

// FᵀF, exactly symmetric.
Matrix<double> square_of_factor(View<const double> factor);

// The symmetric F' with the same square as the factor F.
Matrix<double> symmetric_factor(View<const double> factor);

}  // namespace rbfnet::linalg
