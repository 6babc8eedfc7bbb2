#include "convert.hpp"

namespace rbfnet::python {

void bind_model(py::module_&) {}

}  // namespace rbfnet::python
