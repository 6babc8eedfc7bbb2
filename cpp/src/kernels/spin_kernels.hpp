#pragma once

namespace rbfnet {

struct SpinKernels {};

}  // namespace rbfnet
