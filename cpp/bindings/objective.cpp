// The training loss and its gradient on their own, so that tests can hold them to central differences.
#include "train/gradient/objective.hpp"
#include "train/options.hpp"

#include "convert.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

constexpr std::pair<const char*, Matrix<double> train::Network::*> kParameters[] = {
    {"centers", &train::Network::centers},       {"shapes", &train::Network::shapes},
    {"weights", &train::Network::weights},       {"log_ard", &train::Network::log_ard},
    {"projection", &train::Network::projection}, {"tail", &train::Network::tail}};

train::Network read_network(const py::dict& given) {
  constexpr std::string_view kLocalNames[] = {"none", "scalar", "diagonal", "full"};
  train::Network network;
  network.basis = parse_option<Basis>("basis", given["basis"].cast<std::string>(), kBasisNames);
  network.norm = parse_option<Norm>("norm", given["norm"].cast<std::string>(), kNormNames);
  network.local = parse_option<LocalMetric>("local", given["local"].cast<std::string>(), kLocalNames);
  network.has_slopes = true;
  network.normalize = given["normalize"].cast<bool>();
  network.counts = given["counts"].cast<std::vector<double>>();
  for (const auto& [name, member] : kParameters) network.*member = to_matrix(given[name].cast<Doubles>());
  return network;
}

// Replaces the network's parameters by the derivatives. Features and targets are taken as already
// standardised.
template <class T>
double differentiate(train::Network& network, const train::PerGroup<bool>& trained,
                     const data::Samples& samples, Executor& executor) {
  constexpr Index kSlices = 2;
  data::Scaling scaling(samples.features());
  data::TargetScaling targets(samples);
  for (auto* origin : {&scaling.origin, &targets.origin}) std::ranges::fill(*origin, 0);
  for (auto* spread : {&scaling.spread, &targets.spread}) std::ranges::fill(*spread, 1);
  const auto kind = train::make_loss(samples, {});
  train::Objective<T> objective(network, *kind, trained, kSlices);
  const double loss = objective.evaluate(train::Batches<T>(samples, scaling, targets), true, executor);
  objective.layout().unpack(objective.gradient, network);
  return loss;
}

}  // namespace

void bind_objective(py::module_& module) {
  module.def("training_loss", [](const py::dict& given, const train::PerGroup<bool>& trained,
                                 const py::array& X, const py::array& y, const Doubles& weights,
                                 std::optional<Index> n_classes) {
    train::Network network = read_network(given);
    Executor executor(1);
    const Table rows = as_table(X);
    const data::Samples samples(rows, as_table(y), as_span(weights), n_classes, executor);
    const double loss = (rows.is_float32() ? differentiate<float> : differentiate<double>)(network, trained,
                                                                                           samples, executor);
    py::dict gradient;
    for (const auto& [name, member] : kParameters) gradient[name] = to_array(network.*member);
    return py::make_tuple(loss, gradient);
  });
}

}  // namespace rbfnet::python
