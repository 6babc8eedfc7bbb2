// Limited-memory BFGS.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "runtime/executor.hpp"

namespace rbfnet::optimize {

struct Minimization {
  // Returns the value at x, which may be infinite, and writes the gradient.
  std::function<double(std::span<const double> x, std::span<double> gradient)> function;
  // Unless empty, multiplies a vector by a guess at the inverse Hessian, of any scale.
  std::function<void(std::span<double>)> precondition = {};
  Index max_iterations = 100;
  // It stops once `window` iterations together gain less than `least_gain`, plus `tolerance` times the value.
  double tolerance = 0, least_gain = 0;
  Index window = 10;
  // The furthest that a step may move any variable. Without it, the function must be positive.
  std::optional<double> max_step = {};
};

// Moves x downhill, and returns the number of iterations.
Index minimize(const Minimization& problem, std::vector<double>& x, Executor& executor);

}  // namespace rbfnet::optimize
