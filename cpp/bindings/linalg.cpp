#include "convert.hpp"
#include "lstsq/lstsq.hpp"

namespace rbfnet::python {

void bind_linalg(py::module_& module) {
  module.def(
      "lstsq",
      [](const py::array& a, const py::array& b, std::optional<double> ridge, Index n_threads) {
        const Table matrix = as_table(a), targets = as_table(b);
        const lstsq::RidgeFit fit = without_gil(
            n_threads, [&](Executor& executor) { return lstsq::lstsq(matrix, targets, ridge, executor); });
        return to_array(fit.solution.coefficients);
      },
      "A"_a, "b"_a, "ridge"_a, "n_threads"_a);
}

}  // namespace rbfnet::python
