#pragma once

namespace rbfnet {

struct PerceptronKernels {};

}  // namespace rbfnet
