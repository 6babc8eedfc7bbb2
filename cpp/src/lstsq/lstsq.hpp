// Least squares on the caller's own matrices, of any shape and magnitude.
#pragma once

#include <optional>

#include "lstsq/ridge.hpp"

namespace rbfnet::lstsq {

// Without a ridge, the best one is chosen and scored. The solution is refined to full precision.
RidgeFit lstsq(const Table& a, const Table& b, std::optional<double> ridge, Executor& executor);

}  // namespace rbfnet::lstsq
