#include "convert.hpp"

namespace rbfnet::python {

void bind_rmlp(py::module_&) {}

}  // namespace rbfnet::python
