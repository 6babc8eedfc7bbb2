// Any numeric NumPy array as the core's Source, without a copy.
#pragma once

#include "convert.hpp"
#include "runtime/source.hpp"

namespace rbfnet::python {

// A vector is seen as one column.
Source as_source(const py::array& array);

}  // namespace rbfnet::python
