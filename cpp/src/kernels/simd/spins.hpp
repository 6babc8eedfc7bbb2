#pragma once

#include "kernels/spin_kernels.hpp"

namespace rbfnet {
namespace {

constexpr SpinKernels kSpinKernels = {};

}  // namespace
}  // namespace rbfnet
