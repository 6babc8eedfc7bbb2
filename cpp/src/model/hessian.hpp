// The second derivatives of a model's outputs by its features.
#pragma once

#include "model/model.hpp"

namespace rbfnet::model {

// out is n × (k · d · d). The arithmetic is in float64. A unit adds nothing where it has no second
// derivative, and the derivatives by a category or a missing cell are 0.
template <class Q>
void write_hessians(const Model& model, View<const Q> X, View<Q> out, Executor& executor);

}  // namespace rbfnet::model
