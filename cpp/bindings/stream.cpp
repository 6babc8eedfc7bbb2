#include "io/stream_records.hpp"
#include "source.hpp"
#include "stream/least_squares.hpp"
#include "stream/start.hpp"
#include "train/spread/spread.hpp"

namespace rbfnet::python {
namespace {

using stream::Statistics;
using stream::Stream;

// Binds a function of a stream, some samples and an executor.
auto on_rows(auto function) {
  return [function](const Stream& self, const py::array& X, const py::array& y,
                    const std::optional<Doubles>& weights, Index n_threads) {
    const Source features = as_source(X), targets = as_source(y);
    return without_gil(n_threads, [&](Executor& executor) {
      const stream::Problem& problem = self.learner().problem();
      const data::Samples samples(features, targets, as_span(weights), problem.settings.n_classes, executor,
                                  problem.nan());
      return std::invoke(function, self, samples, executor);
    });
  };
}

py::tuple solve(const Stream& self, std::optional<model::Uncertainty> uncertainty, Index n_rows_before,
                Index n_threads) {
  auto [solution, learner] =
      without_gil(n_threads, [&](Executor& executor) { return self.flushed(executor)->solve(executor); });
  if (uncertainty)
    uncertainty = train::revise_uncertainty(*uncertainty, n_rows_before, learner->total().summary.equations,
                                            learner->total().bounds, solution.errors);
  const train::Report& report = solution.report;
  const py::dict news("ridge"_a = report.ridge, "validation_error"_a = report.validation_error,
                      "condition"_a = report.condition, "solver"_a = report.solver,
                      "repairs"_a = report.repairs, "degree"_a = report.degree);
  return py::make_tuple(std::move(solution.model), std::move(uncertainty), news, Stream(learner));
}

}  // namespace

void bind_stream(py::module_& module) {
  py::class_<Statistics>(module, "Statistics")
      .def("merged",
           [](Statistics sums, const Statistics& other) {
             without_gil(1, [&](Executor& executor) { sums.merge(other, executor); });
             return sums;
           })
      .def(py::pickle(
          [](const Statistics& sums) {
            io::Archive archive;
            io::put_statistics(archive, sums);
            return py::bytes(archive.serialize());
          },
          [](const py::bytes& bytes) {
            return io::get_statistics(io::Archive::parse(std::string_view(bytes)));
          }));

  py::class_<Stream>(module, "Stream")
      .def(py::init([](const io::Archive& archive, const model::Model& model) {
        return without_gil(0, [&](Executor& executor) { return io::get_stream(archive, model, executor); });
      }))
      .def("put", [](const Stream& self, io::Archive& archive) { io::put_stream(archive, self.learner()); })
      .def_property_readonly(
          "n_rows", [](const Stream& self) { return self.learner().total().summary.equations.n_rows; })
      .def_property_readonly("n_classes",
                             [](const Stream& self) { return self.learner().problem().settings.n_classes; })
      .def_property_readonly("has_r_factor",
                             [](const Stream& self) { return self.learner().total().summary.has_r_factor(); })
      .def("with_rows", on_rows(&Stream::with_rows))
      .def("summarize", on_rows([](const Stream& self, const data::Samples& samples, Executor& executor) {
             return self.learner().summarize(samples, executor);
           }))
      .def("with_statistics",
           [](const Stream& self, const Statistics& sums, Index n_threads) {
             return without_gil(n_threads, [&](Executor& executor) {
               return Stream(self.flushed(executor)->with_statistics(sums, executor));
             });
           })
      .def("needs_r_factor",
           [](const Stream& self, Index n_rows, Index n_threads) {
             return without_gil(n_threads, [&](Executor& executor) {
               return stream::needs_r_factor(self.learner(), n_rows, executor);
             });
           })
      .def("restart",
           [](const Stream& self, bool with_r_factor) {
             return stream::restart(self.learner().problem(), with_r_factor);
           })
      .def("restart_for_classes",
           [](const Stream& self, Index n_classes, Index n_threads) {
             return without_gil(n_threads, [&](Executor& executor) {
               return stream::restart_for_classes(self.learner().problem(), n_classes, executor);
             });
           })
      .def("solve", solve);
}

}  // namespace rbfnet::python
