#include "convert.hpp"

namespace rbfnet::python {

void bind_kohonen(py::module_&) {}

}  // namespace rbfnet::python
