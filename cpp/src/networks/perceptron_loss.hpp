// A tanh network's errors on segments, and their exact derivatives through the feedback.
#pragma once

#include "linalg/gram.hpp"
#include "networks/perceptron_segments.hpp"

namespace rbfnet {

// For each output, over all steps.
std::vector<double> mean_squared_errors(const Perceptron& net, const Segments& segments, Executor& executor);

// JᵀJ, Jᵀe and eᵀe, for the errors e = y − ŷ and the Jacobian J of ŷ by the parameters.
NormalEquations linearize(const Perceptron& net, const Segments& segments, Executor& executor);

}  // namespace rbfnet
