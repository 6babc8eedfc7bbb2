#include "convert.hpp"

namespace rbfnet::python {

void bind_ftf(py::module_&) {}

}  // namespace rbfnet::python
