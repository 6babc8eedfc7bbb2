// The second derivatives of a model's outputs by its features.
#pragma once

#include "model/model.hpp"

namespace rbfnet::model {

// out is n × (k · d · d). The arithmetic is in float64. A unit adds nothing where it has no second
// derivative, and the derivatives by a category or a missing cell are 0.
template <class Q>
void write_hessians(const Model& model, View<const Q> X, View<Q> out, Executor& executor);

// For the chain rule, on rows that each hold several matrices: every rows × cols matrix transposed.
Matrix<double> transposed_each(const Matrix<double>& stacks, Index rows, Index cols);
// Writes the lower triangles to both sides, so that the result is symmetric to the bit. Rejects NaN.
template <class Q>
void write_symmetric(const Matrix<double>& hessians, Index d, View<Q> out);

}  // namespace rbfnet::model
