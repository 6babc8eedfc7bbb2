#include "convert.hpp"

namespace rbfnet::python {

void bind_cluster(py::module_&) {}

}  // namespace rbfnet::python
