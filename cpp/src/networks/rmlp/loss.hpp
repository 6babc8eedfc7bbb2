// A tanh network's errors on segments, and their exact derivatives through the feedback.
#pragma once

#include "lstsq/gram.hpp"
#include "networks/rmlp/segments.hpp"

namespace rbfnet::rmlp {

// For each output, over all steps.
std::vector<double> mean_squared_errors(const Network& net, const Segments& segments, Executor& executor);

// JᵀJ, Jᵀe and eᵀe, for the errors e = y − ŷ and the Jacobian J of ŷ by the parameters.
lstsq::NormalEquations linearize(const Network& net, const Segments& segments, Executor& executor);

}  // namespace rbfnet::rmlp
