#include "parzen/parzen.hpp"
#include "runtime/names.hpp"
#include "source.hpp"
#include "stream/start.hpp"
#include "train/fit.hpp"

namespace rbfnet::python {
namespace {

// From the dict that rbfnet._options makes, in which None means automatic or absent.
train::FitOptions to_options(const py::dict& given) {
  const auto name = [&](const char* key) { return given[key].cast<std::string>(); };
  const auto matrix = [&](const char* key) { return to_matrix(given[key].cast<std::optional<Doubles>>()); };
  train::FitOptions options{
      .n_centers = given["n_centers"].cast<std::optional<Index>>(),
      .center_rule = parse_option<train::CenterRule>("centers", name("center_rule"), train::kCenterRuleNames),
      .centers = matrix("centers"),
      .sigma = matrix("sigma"),
      .inv_cov = matrix("inv_cov"),
      .basis = parse_option<Basis>("basis", name("basis"), kBasisNames),
      .norm = parse_option<Norm>("norm", name("norm"), kNormNames),
      .covariance =
          parse_option<train::Covariance>("covariance", name("covariance"), train::kCovarianceNames),
      .width_rule = parse_option<train::WidthRule>("sigma", name("width_rule"), train::kWidthRuleNames),
      .n_neighbors = given["n_neighbors"].cast<Index>(),
      .ridge = given["ridge"].cast<std::optional<double>>(),
      .degree = given["degree"].cast<std::optional<int>>(),
      .normalize = parse_option<train::Normalize>("normalize", name("normalize"), train::kNormalizeNames),
      .refine = parse_option<train::Refine>("refine", name("refine"), train::kRefineNames),
      .solver = parse_option<train::Solver>("solver", name("solver"), train::kSolverNames),
      .target_error = given["target_error"].cast<std::optional<double>>(),
      .max_iter = given["max_iter"].cast<std::optional<Index>>(),
      .seed = given["seed"].cast<std::uint64_t>(),
      .progress = given["verbose"].cast<bool>() ? print_progress : nullptr};
  return options;
}

py::dict to_dict(const train::History& history) {
  py::list trials, stages;
  for (const train::History::Trial& trial : history.trials)
    trials.append(
        py::dict("network"_a = trial.network, "n_centers"_a = trial.n_centers, "error"_a = trial.error));
  for (const train::History::Stage& stage : history.stages)
    stages.append(py::dict("name"_a = stage.name, "steps"_a = stage.steps, "errors"_a = stage.errors));
  return py::dict("trials"_a = trials, "chosen"_a = history.chosen, "traced"_a = history.traced,
                  "stages"_a = stages);
}

py::dict to_dict(const train::Report& report, const model::Units& units) {
  return py::dict("n_centers"_a = units.count(), "covariance"_a = report.covariance,
                  "degree"_a = report.degree, "ridge"_a = report.ridge,
                  "validation_error"_a = report.validation_error, "condition"_a = report.condition,
                  "solver"_a = report.solver, "n_iter"_a = report.n_iter, "repairs"_a = report.repairs,
                  "seconds"_a = report.seconds, "history"_a = to_dict(report.history));
}

}  // namespace

void bind_train(py::module_& module) {
  py::class_<model::Uncertainty>(module, "Uncertainty")
      .def_property_readonly("n_outputs",
                             [](const model::Uncertainty& uncertainty) { return uncertainty.noise.size(); })
      .def("spread", [](const model::Uncertainty& uncertainty, const py::array& X, Index n_threads) {
        const Table rows = as_table(X);
        return to_array(
            without_gil(n_threads, [&](Executor& executor) { return uncertainty.spread(rows, executor); }));
      });

  module.def("fit", [](const py::array& X, const py::array& y, const std::optional<Doubles>& weights,
                       std::optional<Index> n_classes, const py::dict& given, Index n_threads) {
    const train::FitOptions options = to_options(given);
    const Source features = as_source(X), targets = as_source(y);
    auto [result, sums] = without_gil(n_threads, [&](Executor& executor) {
      const data::Samples samples(features, targets, as_span(weights), n_classes, executor);
      train::Fit fit = train::fit(samples, options, executor);
      stream::Stream started = stream::start(fit, samples, options, executor);
      return std::pair(std::move(fit), std::move(started));
    });
    const py::dict report = to_dict(result.report, result.model.units());
    return py::make_tuple(std::move(result.model), std::move(result.uncertainty), report, std::move(sums),
                          result.report.warnings);
  });

  module.def("fit_parzen", [](const py::array& X, const py::array& y, const std::optional<Doubles>& weights,
                              std::optional<Index> n_classes, const std::optional<Doubles>& sigma,
                              std::optional<Index> n_centers, std::uint64_t seed, Index n_threads) {
    const parzen::ParzenOptions options{to_matrix(sigma), n_centers, seed};
    const Source features = as_source(X), targets = as_source(y);
    return without_gil(n_threads, [&](Executor& executor) {
      return parzen::fit_parzen(data::Samples(features, targets, as_span(weights), n_classes, executor),
                                options, executor);
    });
  });
}

}  // namespace rbfnet::python
