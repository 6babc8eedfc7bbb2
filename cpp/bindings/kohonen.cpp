#include "convert.hpp"
#include "networks/kohonen/training.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

kohonen::Lattice to_lattice(kohonen::Lattice::Pair shape, std::string_view name) {
  return {shape, parse_option<kohonen::Tiling>("lattice", name, kohonen::kTilingNames)};
}

std::unique_ptr<kohonen::Map> restore_kohonen(kohonen::Lattice::Pair shape, std::string_view lattice,
                                              const Doubles& weights, const Doubles& means,
                                              std::vector<double> counts, double n_trained) {
  kohonen::VoronoiMeans voronoi{to_matrix(means), std::move(counts)};
  kohonen::State state{to_lattice(shape, lattice), to_matrix(weights), std::move(voronoi), n_trained};
  return without_gil(
      0, [&](Executor& executor) { return std::make_unique<kohonen::Map>(std::move(state), executor); });
}

std::unique_ptr<kohonen::Map> train_kohonen(const py::array& X, const kohonen::Map* earlier,
                                            kohonen::Lattice::Pair shape, std::string_view lattice,
                                            std::string_view schedule, Index n_epochs, double initial_radius,
                                            double final_radius, double learning_rate,
                                            std::string_view method, std::string_view start,
                                            const std::optional<Doubles>& init, std::uint64_t seed,
                                            Index n_threads) {
  const Table table = as_table(X);
  const kohonen::Options options{to_lattice(shape, lattice),
                                 {parse_option<kohonen::Decay>("schedule", schedule, kohonen::kDecayNames),
                                  n_epochs, initial_radius, final_radius, learning_rate},
                                 parse_option<kohonen::Method>("method", method, kohonen::kMethodNames),
                                 parse_option<kohonen::Start>("init", start, kohonen::kStartNames),
                                 to_matrix(init),
                                 seed};
  return without_gil(n_threads, [&](Executor& executor) {
    return std::make_unique<kohonen::Map>(
        kohonen::train(table, options, earlier ? &earlier->state() : nullptr, executor), executor);
  });
}

py::array predict_kohonen(const kohonen::Map& map, const py::array& X, Index n_threads) {
  const Table table = as_table(X);
  py::array_t<Index> winners(table.rows());
  const std::span out(winners.mutable_data(), table.rows());
  without_gil(n_threads, [&](Executor& executor) { map.predict(table, out, executor); });
  return winners;
}

template <auto Error>
double measure(const kohonen::Map& map, const py::array& X, Index n_threads) {
  const Table table = as_table(X);
  return without_gil(n_threads, [&](Executor& executor) { return (map.*Error)(table, executor); });
}

py::array u_matrix(const kohonen::Map& map, Index n_threads) {
  return to_array(without_gil(n_threads, [&](Executor& executor) { return map.u_matrix(executor); }));
}

}  // namespace

void bind_kohonen(py::module_& module) {
  using Map = const kohonen::Map&;
  py::class_<kohonen::Map>(module, "KohonenMap")
      .def(py::init(&restore_kohonen))
      .def_property_readonly("shape",
                             [](Map map) { return py::tuple(py::cast(map.state().lattice.shape())); })
      .def_property_readonly("lattice",
                             [](Map map) { return kohonen::kTilingNames[int(map.state().lattice.tiling())]; })
      .def_property_readonly("positions", [](Map map) { return to_array(map.state().lattice.positions()); })
      .def_property_readonly("weights", [](Map map) { return to_array(map.state().weights); })
      .def_property_readonly("means", [](Map map) { return to_array(map.state().voronoi.means); })
      .def_property_readonly("counts", [](Map map) { return to_array(map.state().voronoi.counts); })
      .def_property_readonly("n_trained", [](Map map) { return map.state().n_trained; })
      .def("predict", predict_kohonen)
      .def("quantization_error", measure<&kohonen::Map::quantization_error>)
      .def("topographic_error", measure<&kohonen::Map::topographic_error>)
      .def("u_matrix", u_matrix);
  module.def("train_kohonen", train_kohonen, "X"_a, "earlier"_a, "shape"_a, "lattice"_a, "schedule"_a,
             "n_epochs"_a, "initial_radius"_a, "final_radius"_a, "learning_rate"_a, "method"_a, "start"_a,
             "init"_a, "seed"_a, "n_threads"_a);
}

}  // namespace rbfnet::python
