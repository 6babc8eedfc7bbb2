// Ridge regression on a wide stored matrix, through the n × n matrix AAᵀ + ridge·I.
#pragma once

#include "linalg/triangle.hpp"
#include "runtime/table.hpp"

namespace rbfnet::lstsq {

// The triangle of the QR factorisation of [Aᵀ; √ridge·I].
linalg::Triangle dual_factor(const Table& a, double ridge, Executor& executor);

struct DualSolution {
  Matrix<double> y;    // (AAᵀ + ridge·I)⁻¹B
  Matrix<double> x;    // Aᵀy, the coefficients
  Matrix<double> gap;  // B − Ax − ridge·y, which refinement could not close
};

DualSolution solve_dual(View<const double> a, double ridge, const linalg::Triangle& factor,
                        const Matrix<double>& b, Executor& executor);

}  // namespace rbfnet::lstsq
