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
      .n_levels = given["n_levels"].cast<std::optional<std::vector<std::optional<Index>>>>().value_or(
          std::vector<std::optional<Index>>()),
      .loss = parse_option<train::RegressionLoss>("loss", name("loss"), train::kRegressionLossNames),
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
      .warps = given["warp"].cast<bool>(),
      .solver = parse_option<train::Solver>("solver", name("solver"), train::kSolverNames),
      .target_error = given["target_error"].cast<std::optional<double>>(),
      .max_iter = given["max_iter"].cast<std::optional<Index>>(),
      .seed = given["seed"].cast<std::uint64_t>(),
      .eval_set = {},
      .progress = {}};
  // The dict outlives the fit, and a handle can be copied without the GIL.
  if (const py::handle progress = given["progress"]; !progress.is_none())
    options.progress = [progress](double done, std::string_view line) {
      const RetakenGil gil;
      progress(done, line);
    };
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
  return py::dict("model"_a = report.model, "n_centers"_a = units.count(), "covariance"_a = report.covariance,
                  "degree"_a = report.degree, "ridge"_a = report.ridge,
                  "validation_error"_a = report.validation_error, "condition"_a = report.condition,
                  "solver"_a = report.solver, "n_iter"_a = report.n_iter, "repairs"_a = report.repairs,
                  "seconds"_a = report.seconds, "history"_a = to_dict(report.history));
}

}  // namespace

void bind_train(py::module_& module) {
  py::class_<model::Uncertainty>(module, "Uncertainty")
      .def("spread", [](const model::Uncertainty& uncertainty, const model::Model& model, const py::array& X,
                        const py::array& predictions, py::array out, Index n_threads) {
        as_table(X).visit([&]<class Q>(View<const Q> rows) {
          const auto means = view_of(predictions, static_cast<const Q*>(predictions.data()));
          const auto results = view_of(out, static_cast<Q*>(out.mutable_data()));
          without_gil(n_threads,
                      [&](Executor& executor) { uncertainty.spread(model, rows, means, results, executor); });
        });
      });

  module.def("fit", [](const py::array& X, const py::array& y, const std::optional<Doubles>& weights,
                       std::optional<Index> n_classes, const py::dict& given, Index n_threads) {
    train::FitOptions options = to_options(given);
    const Source features = as_source(X), targets = as_source(y);
    const auto groups = given["groups"].cast<std::optional<py::array_t<Index, py::array::c_style>>>();
    const auto eval_set = given["eval_set"].cast<std::optional<std::pair<py::array, py::array>>>();
    const auto held_out =
        eval_set ? std::optional(std::pair(as_source(eval_set->first), as_source(eval_set->second)))
                 : std::nullopt;
    auto [result, sums] = without_gil(n_threads, [&](Executor& executor) {
      data::Samples samples(features, targets, as_span(weights), n_classes, executor, options.nan());
      if (groups) samples = samples.with_groups({groups->data(), std::size_t(groups->size())});
      if (held_out)
        options.eval_set.emplace(held_out->first, held_out->second, std::span<const double>(), n_classes,
                                 executor, options.nan());
      train::Fit fit = train::fit(samples, options, executor);
      std::optional<stream::Stream> started;
      if (fit.report.model != "process" && (fit.sums || n_classes))
        started = stream::start(fit, samples, options, executor);
      return std::pair(std::move(fit), std::move(started));
    });
    const py::dict report = to_dict(result.report, result.model.units());
    return py::make_tuple(std::move(result.model), std::move(result.uncertainty), report, std::move(sums),
                          result.report.warnings);
  });

  module.def("start_after_process",
             [](const model::Model& model, double nugget, const py::array& X, const py::array& y,
                const std::optional<Doubles>& weights, std::optional<Index> n_classes) {
               const Source features = as_source(X), targets = as_source(y);
               return without_gil(0, [&](Executor& executor) {
                 const data::Samples samples(features, targets, as_span(weights), n_classes, executor,
                                             data::Nan::missing);
                 return stream::start_after_process(model, nugget, samples, executor);
               });
             });

  module.def(
      "fit_parzen", [](const py::array& X, const py::array& y, const std::optional<Doubles>& weights,
                       std::optional<Index> n_classes, const std::optional<Doubles>& sigma,
                       std::optional<Index> n_centers, bool warps, std::uint64_t seed, Index n_threads) {
        const parzen::ParzenOptions options{to_matrix(sigma), n_centers, warps, seed};
        const Source features = as_source(X), targets = as_source(y);
        return without_gil(n_threads, [&](Executor& executor) {
          return parzen::fit_parzen(data::Samples(features, targets, as_span(weights), n_classes, executor),
                                    options, executor);
        });
      });
}

}  // namespace rbfnet::python
