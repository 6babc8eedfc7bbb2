#include "convert.hpp"
#include "networks/hopfield/annealing.hpp"
#include "runtime/host.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

using Indices = py::array_t<Index, py::array::c_style | py::array::forcecast>;

hopfield::MatrixKind kind_of(bool is_qubo) {
  return is_qubo ? hopfield::MatrixKind::qubo : hopfield::MatrixKind::weights;
}

hopfield::Network from_patterns(const py::array& patterns, std::string_view rule, Index n_threads) {
  const Table table = as_table(patterns);
  const auto chosen = parse_option<hopfield::LearningRule>("rule", rule, hopfield::kLearningRuleNames);
  return without_gil(n_threads, [&](Executor& executor) {
    return hopfield::Network::from_patterns(table, chosen, executor);
  });
}

template <class Source>
hopfield::Network from_matrix(const Source& matrix, bool is_qubo, std::span<const double> bias,
                              Index n_threads) {
  return without_gil(n_threads, [&](Executor& executor) {
    return hopfield::Network::from_matrix(matrix, kind_of(is_qubo), bias, executor);
  });
}

hopfield::Network from_dense(const py::array& matrix, bool is_qubo, const std::optional<Doubles>& bias,
                             Index n_threads) {
  return from_matrix(as_table(matrix), is_qubo, as_span(bias), n_threads);
}

hopfield::Network from_sparse(Index size, const Indices& rows, const Indices& cols, const Doubles& values,
                              bool is_qubo, const std::optional<Doubles>& bias, Index n_threads) {
  const hopfield::Entries entries{size, std::span(rows.data(), rows.size()),
                                  std::span(cols.data(), cols.size()),
                                  std::span(values.data(), values.size())};
  return from_matrix(entries, is_qubo, as_span(bias), n_threads);
}

template <class T>
py::tuple recall_as(const hopfield::Network& self, const py::array& probes, std::string_view mode,
                    Index max_sweeps, Index n_threads) {
  const Table table = as_table(probes);
  const auto chosen = parse_option<hopfield::RecallMode>("mode", mode, hopfield::kRecallModeNames);
  require_memory(double(sizeof(T)) * table.rows() * table.cols(), "the recalled states",
                 "pass fewer probes at a time");
  py::array_t<T> states({table.rows(), table.cols()});
  py::array_t<Index> periods(table.rows());
  const View<T> view = view_of(states, states.mutable_data());
  Index* out = periods.mutable_data();
  without_gil(n_threads,
              [&](Executor& executor) { self.recall(table, chosen, max_sweeps, view, out, executor); });
  return py::make_tuple(states, periods);
}

py::tuple recall(const hopfield::Network& self, const py::array& probes, std::string_view mode,
                 Index max_sweeps, Index n_threads) {
  return (as_table(probes).is_float32() ? recall_as<float> : recall_as<double>)(self, probes, mode,
                                                                                max_sweeps, n_threads);
}

py::array energies(const hopfield::Network& self, const py::array& states, Index n_threads) {
  const Table table = as_table(states);
  py::array_t<double> result(table.rows());
  double* out = result.mutable_data();
  without_gil(n_threads, [&](Executor& executor) { self.energies(table, out, executor); });
  return result;
}

py::array anneal(const hopfield::Network& self, Index n_sweeps, Index n_restarts, std::uint64_t seed,
                 Index n_threads) {
  return to_array(without_gil(n_threads, [&](Executor& executor) {
    return hopfield::minimize(self, {n_sweeps, n_restarts, seed}, executor);
  }));
}

py::object exported(const hopfield::DenseWeights& weights, Index) {
  return py::array_t<double>({weights.size, weights.size}, {weights.width * 8, Index(8)},
                             weights.matrix.data());
}

py::object exported(const hopfield::SparseWeights& weights, Index) {
  return py::make_tuple(to_array(weights.values), to_array(weights.units), to_array(weights.starts));
}

template <class T>
py::object exported(const hopfield::PatternWeights<T>& weights, Index n_threads) {
  return exported(without_gil(n_threads, [&](Executor& executor) { return weights.expand(executor); }), 0);
}

py::array bias_of(const hopfield::Network& self) {
  std::vector<double> bias(self.size());
  std::visit(
      [&](const auto& form) {
        if constexpr (requires { form.bias; }) std::copy_n(form.bias.begin(), form.size, bias.begin());
      },
      self.weights);
  return to_array(bias);
}

}  // namespace

void bind_hopfield(py::module_& module) {
  py::class_<hopfield::Network>(module, "Hopfield")
      .def_static("from_patterns", from_patterns)
      .def_static("from_dense", from_dense)
      .def_static("from_sparse", from_sparse)
      .def_property_readonly("size", &hopfield::Network::size)
      .def_property_readonly("bias", bias_of)
      .def_readwrite("offset", &hopfield::Network::offset)
      .def("weights",
           [](const hopfield::Network& self, Index n_threads) {
             return std::visit([&](const auto& form) { return exported(form, n_threads); }, self.weights);
           })
      .def("recall", recall)
      .def("energies", energies)
      .def("minimize", anneal);
}

}  // namespace rbfnet::python
