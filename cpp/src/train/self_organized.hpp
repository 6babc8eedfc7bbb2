// Hidden layers found without gradients: training variants 1 and 2.
#pragma once

#include <optional>

#include "train/study.hpp"

namespace rbfnet {

// Centres by the options' rule, and widths by theirs. An automatic width, and the size if none is passed,
// are those with the least leave-one-out error. The metric is not yet `express`ed.
Units self_organize(Study& study, std::optional<Index> size);

}  // namespace rbfnet
