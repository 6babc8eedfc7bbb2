#include "convert.hpp"
#include "interpolate/shepard.hpp"

namespace rbfnet::python {
namespace {

template <class T>
py::array predict(const interpolate::Shepard& shepard, const Table& X, Index n_threads) {
  auto out = new_result<T>(X.rows(), shepard.values().cols());
  const View<T> view = view_of(out, out.mutable_data());
  without_gil(n_threads, [&](Executor& executor) { shepard.predict(X, view, executor); });
  return out;
}

}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<interpolate::Shepard>(module, "Shepard")
      .def(py::init(
               [](const py::array& X, const py::array& y, Index n_neighbors, double power, Index n_threads) {
                 const Table points = as_table(X), values = as_table(y);
                 return without_gil(n_threads, [&](Executor& executor) {
                   return interpolate::Shepard(points, values, n_neighbors, power, executor);
                 });
               }),
           "X"_a, "y"_a, "n_neighbors"_a, "power"_a, "n_threads"_a)
      .def_property_readonly("points",
                             [](const interpolate::Shepard& self) { return to_array(self.points()); })
      .def_property_readonly("values",
                             [](const interpolate::Shepard& self) { return to_array(self.values()); })
      .def_property_readonly("n_neighbors", &interpolate::Shepard::n_neighbors)
      .def_property_readonly("power", &interpolate::Shepard::power)
      .def(
          "predict",
          [](const interpolate::Shepard& self, const py::array& X, Index n_threads) {
            const Table table = as_table(X);
            return (table.is_float32() ? predict<float> : predict<double>)(self, table, n_threads);
          },
          "X"_a, "n_threads"_a);
}

}  // namespace rbfnet::python
