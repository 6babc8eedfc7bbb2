#include "convert.hpp"

namespace rbfnet::python {

void bind_hopfield(py::module_&) {}

}  // namespace rbfnet::python
