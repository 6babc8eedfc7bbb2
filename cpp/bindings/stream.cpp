#include "io/records.hpp"
#include "source.hpp"
#include "train/readout/spread.hpp"

namespace rbfnet::python {
namespace {

// Binds a method of Stream that takes some rows.
template <class Result>
auto on_rows(Result (stream::Stream::*method)(const data::Samples&, Executor&) const) {
  return [method](const stream::Stream& stream, const py::array& X, const py::array& y,
                  const std::optional<Doubles>& weights, Index n_threads) {
    const Source features = as_source(X), targets = as_source(y);
    return without_gil(n_threads, [&](Executor& executor) {
      const data::Samples samples(features, targets, as_span(weights), stream.settings().n_classes, executor);
      return (stream.*method)(samples, executor);
    });
  };
}

// Binds a method of Stream whose last argument is the executor.
template <class Result, class... Arguments>
auto threaded(auto method) {
  return [method](const stream::Stream& stream, Arguments... arguments, Index n_threads) -> Result {
    return without_gil(n_threads,
                       [&](Executor& executor) { return (stream.*method)(arguments..., executor); });
  };
}

py::tuple solve(const stream::Stream& stream, std::optional<model::Uncertainty> uncertainty,
                Index n_rows_before, Index n_threads) {
  stream::StreamSolution solution =
      without_gil(n_threads, [&](Executor& executor) { return stream.flushed(executor).solve(executor); });
  if (uncertainty)
    uncertainty =
        train::revise_uncertainty(*uncertainty, n_rows_before, solution.stream.total().summary.equations,
                                  solution.stream.total().bounds.ranges(), solution.errors);
  const train::Report& report = solution.report;
  const py::dict news("ridge"_a = report.ridge, "validation_error"_a = report.validation_error,
                      "condition"_a = report.condition, "solver"_a = report.solver,
                      "repairs"_a = report.repairs, "degree"_a = report.degree);
  return py::make_tuple(std::move(solution.model), std::move(uncertainty), news, std::move(solution.stream));
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<stream::Tally>(module, "Tally")
      .def("merged",
           [](stream::Tally tally, const stream::Tally& other) {
             without_gil(1, [&](Executor& executor) { tally.merge(other, executor); });
             return tally;
           })
      .def(py::pickle(
          [](const stream::Tally& tally) {
            io::Archive archive;
            io::put_tally(archive, tally);
            return py::bytes(archive.serialize());
          },
          [](const py::bytes& bytes) { return io::get_tally(io::Archive::parse(std::string_view(bytes))); }));

  py::class_<stream::Stream>(module, "Stream")
      .def(py::init([](const io::Archive& archive, const model::Model& model) {
        return without_gil(0, [&](Executor& executor) { return io::get_stream(archive, model, executor); });
      }))
      .def("put", [](const stream::Stream& stream, io::Archive& archive) { io::put_stream(archive, stream); })
      .def_property_readonly(
          "n_rows", [](const stream::Stream& stream) { return stream.total().summary.equations.n_rows; })
      .def_property_readonly("n_classes",
                             [](const stream::Stream& stream) { return stream.settings().n_classes; })
      .def_property_readonly("has_root", &stream::Stream::has_root)
      .def("with_rows", on_rows(&stream::Stream::with_rows))
      .def("tally", on_rows(&stream::Stream::tally))
      .def("with_tally", threaded<stream::Stream, const stream::Tally&>(&stream::Stream::with_tally))
      .def("needs_root", threaded<bool, Index>(&stream::Stream::needs_root))
      .def("emptied", &stream::Stream::emptied)
      .def("emptied_for_classes", threaded<stream::Stream, Index>(&stream::Stream::emptied_for_classes))
      .def("solve", solve);
}

}  // namespace rbfnet::python
