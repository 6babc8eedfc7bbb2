// The Python layer has checked the shapes of the records against each other and against the lags.
#include "convert.hpp"
#include "networks/rmlp/fit.hpp"
#include "networks/rmlp/loss.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

using Arrays = std::vector<py::array>;

std::vector<rmlp::Record> as_records(const Arrays& u, const Arrays& y) {
  std::vector<rmlp::Record> records;
  for (std::size_t r = 0; r < y.size(); ++r) records.push_back({as_table(u[r]), as_table(y[r])});
  return records;
}

rmlp::Lags to_lags(const py::dict& given) {
  const auto count = [&](const char* key) { return given[key].cast<Index>(); };
  return {count("n_inputs"), count("n_outputs"), count("input_lags"), count("output_lags"),
          count("input_delay")};
}

bool is_logistic(const py::dict& given) {
  constexpr std::string_view kNames[] = {"tanh", "logistic"};
  return parse_option<bool>("activation", given["activation"].cast<std::string>(), kNames);
}

rmlp::Model make_model(const py::dict& shape, const Doubles& parameters, std::vector<double> offsets) {
  const rmlp::Lags lags = to_lags(shape);
  const auto hidden = shape["hidden"].cast<std::vector<Index>>();
  const double count = rmlp::Network::count_parameters(lags, hidden);
  require(parameters.size() == count, "this RMLP must have ", count, " weights, but has ", parameters.size());
  rmlp::Network net(lags, hidden);
  std::copy_n(parameters.data(), net.size(), net.parameters.begin());
  net.is_logistic = is_logistic(shape);
  return {std::move(net), std::move(offsets)};
}

// Calls job(views, executor) on the arrays for the results, which all have one precision.
template <class Job>
void fill(Arrays& outs, Index n_threads, Job job) {
  const auto fill_as = [&]<class T>(T) {
    std::vector<View<T>> views;
    for (py::array& out : outs) views.push_back(view_of(out, static_cast<T*>(out.mutable_data())));
    without_gil(n_threads, [&](Executor& executor) { job(std::span<const View<T>>(views), executor); });
  };
  outs[0].itemsize() == sizeof(float) ? fill_as(0.0f) : fill_as(0.0);
}

py::tuple fit(const Arrays& u, const Arrays& y, const py::dict& given, Index n_threads) {
  rmlp::Options options{.lags = to_lags(given),
                        .hidden = given["hidden"].cast<std::vector<Index>>(),
                        .is_logistic = is_logistic(given),
                        .weight_decay = given["weight_decay"].cast<std::optional<double>>(),
                        .horizon = given["horizon"].cast<std::optional<Index>>(),
                        .n_restarts = given["n_restarts"].cast<Index>(),
                        .max_iter = given["max_iter"].cast<Index>(),
                        .seed = given["seed"].cast<std::uint64_t>(),
                        .progress = given["verbose"].cast<bool>() ? print_progress : nullptr};
  const std::vector<rmlp::Record> records = as_records(u, y);
  const rmlp::Fit result =
      without_gil(n_threads, [&](Executor& executor) { return rmlp::fit(records, options, executor); });
  const rmlp::Report& report = result.report;
  return py::make_tuple(
      to_array(result.model.net().parameters), to_array(result.model.offsets()),
      py::dict("weight_decay"_a = report.weight_decay, "horizon"_a = report.horizon,
               "warm_up"_a = report.warm_up, "n_iter"_a = report.n_iter,
               "training_error"_a = report.training_error, "validation_error"_a = report.validation_error,
               "linear_validation_error"_a = report.linear_validation_error,
               "spectral_radius"_a = report.spectral_radius));
}

// Half the sum of squared errors, its gradient and JᵀJ on their own, so that tests can hold them to
// differences.
py::tuple linearize_record(const rmlp::Model& model, const Doubles& signals, Index horizon, Index warm_up) {
  const rmlp::Network& net = model.net();
  const Range rows[] = {{net.lags.history(), signals.shape(0)}};
  Executor executor(1);
  const rmlp::Segments segments(to_matrix(signals), rows, rows, net.lags, {horizon, warm_up});
  const lstsq::NormalEquations equations = rmlp::linearize(net, segments, executor);
  const std::vector<double> errors = rmlp::mean_squared_errors(net, segments, executor);
  std::vector<double> gradient;
  for (const double moment : equations.moments.values()) gradient.push_back(-moment);
  return py::make_tuple(std::reduce(errors.begin(), errors.end()) * segments.n_steps / 2, to_array(gradient),
                        to_array(equations.gram));
}

}  // namespace

void bind_rmlp(py::module_& module) {
  module.def("fit_rmlp", fit);
  py::class_<rmlp::Model>(module, "Rmlp")
      .def(py::init(&make_model))
      .def("linearize", linearize_record)
      .def("predict",
           [](const rmlp::Model& self, const Arrays& u, const Arrays& y, Arrays outs, Index n_threads) {
             const std::vector<rmlp::Record> records = as_records(u, y);
             fill(outs, n_threads,
                  [&](auto views, Executor& executor) { self.predict(records, views, executor); });
           })
      .def("simulate", [](const rmlp::Model& self, const Arrays& u, const Arrays& y, Arrays outs,
                          std::string_view y_name, Index n_threads) {
        const std::vector<rmlp::Record> records = as_records(u, y);
        fill(outs, n_threads,
             [&](auto views, Executor& executor) { self.simulate(records, views, y_name, executor); });
      });
}

}  // namespace rbfnet::python
