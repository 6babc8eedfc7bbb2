#include "io/records.hpp"
#include "source.hpp"
#include "train/spread.hpp"

namespace rbfnet::python {
namespace {

// Binds a method of Stream that takes some rows.
template <class Result>
auto on_rows(Result (Stream::*method)(const Samples&, Executor&) const) {
  return [method](const Stream& stream, const py::array& X, const py::array& y,
                  const std::optional<Doubles>& weights, Index n_threads) {
    const Source features = as_source(X), targets = as_source(y);
    return without_gil(n_threads, [&](Executor& executor) {
      const Samples samples(features, targets, as_span(weights), stream.settings().n_classes, executor);
      return (stream.*method)(samples, executor);
    });
  };
}

// Binds a method of Stream whose last argument is the executor.
template <class Result, class... Arguments>
auto threaded(auto method) {
  return [method](const Stream& stream, Arguments... arguments, Index n_threads) -> Result {
    return without_gil(n_threads,
                       [&](Executor& executor) { return (stream.*method)(arguments..., executor); });
  };
}

py::tuple solve(const Stream& stream, std::optional<Uncertainty> uncertainty, Index n_rows_before,
                Index n_threads) {
  StreamSolution solution =
      without_gil(n_threads, [&](Executor& executor) { return stream.flushed(executor).solve(executor); });
  if (uncertainty)
    uncertainty = revise_uncertainty(*uncertainty, n_rows_before, solution.stream.total(), solution.errors);
  const Report& report = solution.report;
  const py::dict news("ridge"_a = report.ridge, "validation_error"_a = report.validation_error,
                      "condition"_a = report.condition, "solver"_a = report.solver,
                      "repairs"_a = report.repairs, "degree"_a = report.degree);
  return py::make_tuple(std::move(solution.model), std::move(uncertainty), news, std::move(solution.stream));
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Tally>(module, "Tally")
      .def("merged",
           [](Tally tally, const Tally& other) {
             without_gil(1, [&](Executor& executor) { tally.merge(other, executor); });
             return tally;
           })
      .def(py::pickle(
          [](const Tally& tally) {
            Archive archive;
            put_tally(archive, tally);
            return py::bytes(archive.serialize());
          },
          [](const py::bytes& bytes) { return get_tally(Archive::parse(std::string_view(bytes))); }));

  py::class_<Stream>(module, "Stream")
      .def(py::init([](const Archive& archive, const Model& model) {
        return without_gil(0, [&](Executor& executor) { return get_stream(archive, model, executor); });
      }))
      .def("put", [](const Stream& stream, Archive& archive) { put_stream(archive, stream); })
      .def_property_readonly("n_rows",
                             [](const Stream& stream) { return stream.total().summary.equations.n_rows; })
      .def_property_readonly("n_classes", [](const Stream& stream) { return stream.settings().n_classes; })
      .def_property_readonly("has_root", &Stream::has_root)
      .def("with_rows", on_rows(&Stream::with_rows))
      .def("tally", on_rows(&Stream::tally))
      .def("with_tally", threaded<Stream, const Tally&>(&Stream::with_tally))
      .def("needs_root", threaded<bool, Index>(&Stream::needs_root))
      .def("emptied", &Stream::emptied)
      .def("emptied_for_classes", threaded<Stream, Index>(&Stream::emptied_for_classes))
      .def("solve", solve);
}

}  // namespace rbfnet::python
