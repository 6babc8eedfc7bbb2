#include "convert.hpp"

namespace rbfnet::python {

void bind_linalg(py::module_&) {}

}  // namespace rbfnet::python
