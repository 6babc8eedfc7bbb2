#pragma once

#include "kernels/perceptron_kernels.hpp"

namespace rbfnet {
namespace {

constexpr PerceptronKernels kPerceptronKernels = {};

}  // namespace
}  // namespace rbfnet
