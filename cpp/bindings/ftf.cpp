#include "convert.hpp"
#include "networks/ftf/training.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

using Values = std::vector<double>;

ftf::Network restore_ftf(Values centers, Values scales, const Doubles& probes, const Doubles& directions,
                         const std::vector<Doubles>& curves, Values errors) {
  ftf::Series series{std::move(centers), std::move(scales), to_matrix(probes), to_matrix(directions), {},
                     std::move(errors)};
  for (const Doubles& numbers : curves) {
    require_finite(as_table(numbers), "a curve");
    series.curves.emplace_back(to_matrix(numbers));
  }
  return without_gil(0, [&](Executor& executor) { return ftf::Network(std::move(series), executor); });
}

py::dict parts(const ftf::Network& network) {
  const ftf::Series& series = network.series();
  py::list curves;
  for (const ftf::Curve& curve : series.curves) curves.append(to_array(curve.numbers()));
  return py::dict("centers"_a = to_array(series.centers), "scales"_a = to_array(series.scales),
                  "probes"_a = to_array(series.probes), "directions"_a = to_array(series.directions),
                  "curves"_a = curves, "errors"_a = to_array(series.errors));
}

ftf::Network train_ftf(const py::array& X, const py::array& y, std::string_view name, Index degree,
                       Index n_threads) {
  const Table inputs = as_table(X), outputs = as_table(y);
  const auto variant = parse_option<ftf::Variant>("variant", name, ftf::kVariantNames);
  return without_gil(n_threads, [&](Executor& executor) {
    return ftf::Network(ftf::train(inputs, outputs, variant, degree, executor), executor);
  });
}

template <class T>
py::array predict_as(const ftf::Network& network, const Table& X, Index n_threads) {
  auto out = new_result<T>(X.rows(), network.n_outputs());
  const View<T> view = view_of(out, out.mutable_data());
  without_gil(n_threads, [&](Executor& executor) { network.predict(X, view, executor); });
  return out;
}

py::array predict_ftf(const ftf::Network& network, const py::array& X, Index n_threads) {
  const Table table = as_table(X);
  return (table.is_float32() ? predict_as<float> : predict_as<double>)(network, table, n_threads);
}

py::array is_foreign(const ftf::Network& network, const py::array& X, Index n_threads) {
  const Table table = as_table(X);
  py::array_t<bool> flags(table.rows());
  bool* out = flags.mutable_data();
  without_gil(n_threads, [&](Executor& executor) { network.find_foreign(table, out, executor); });
  return flags;
}

}  // namespace

void bind_ftf(py::module_& module) {
  py::class_<ftf::Network>(module, "FtfNetwork")
      .def(py::init(&restore_ftf))
      .def_property_readonly("n_terms", &ftf::Network::n_terms)
      .def_property_readonly("n_inputs", &ftf::Network::n_inputs)
      .def_property_readonly("errors",
                             [](const ftf::Network& network) { return to_array(network.series().errors); })
      .def("parts", parts)
      .def("predict", predict_ftf)
      .def("is_foreign", is_foreign);
  module.def("train_ftf", train_ftf, "X"_a, "y"_a, "variant"_a, "degree"_a, "n_threads"_a);
}

}  // namespace rbfnet::python
