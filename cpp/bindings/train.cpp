#include "convert.hpp"

namespace rbfnet::python {

void bind_train(py::module_&) {}

}  // namespace rbfnet::python
