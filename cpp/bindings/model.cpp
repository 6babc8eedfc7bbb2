#include "model/model.hpp"

#include "convert.hpp"
#include "model/activations.hpp"
#include "model/hessian.hpp"
#include "runtime/host.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

std::vector<double> to_vector(const std::optional<Doubles>& array) {
  const auto values = as_span(array);
  return {values.begin(), values.end()};
}

model::Units make_units(const Doubles& centers, const Doubles& sigma, const std::optional<Doubles>& inv_cov,
                        std::string_view basis, std::string_view norm) {
  return {to_matrix(centers), to_matrix(sigma), to_matrix(inv_cov),
          parse_option<Basis>("basis", basis, kBasisNames), parse_option<Norm>("norm", norm, kNormNames)};
}

model::Readout make_readout(const Doubles& weights, const Doubles& bias, const std::optional<Doubles>& linear,
                            bool normalize, const std::optional<Doubles>& counts, std::string_view link,
                            const std::optional<Doubles>& ranges) {
  return {to_matrix(weights),
          to_vector(bias),
          to_matrix(linear),
          normalize,
          to_vector(counts),
          to_vector(ranges),
          parse_option<model::Link>("link", link, model::kLinkNames)};
}

// Calls `job(X, out, executor)` on views of the precision that the two arrays share.
template <class Job>
void evaluate(const py::array& X, py::array& out, Index n_threads, Job job) {
  as_table(X).visit([&]<class Q>(View<const Q> rows) {
    const auto results = view_of(out, static_cast<Q*>(out.mutable_data()));
    without_gil(n_threads, [&](Executor& executor) { job(rows, results, executor); });
  });
}

// A small prediction on an array that needs no conversion, or None. It skips the Python layer's checks and
// keeps the GIL, either of which would cost as much as the arithmetic.
template <class Q>
py::object predict_quickly(const model::Model& model, py::handle X, bool has_output_axis) {
  constexpr Index kMaxTerms = 1 << 18;
  if (!py::array_t<Q, 0>::check_(X)) return py::none();
  const auto rows = py::reinterpret_borrow<py::array>(X);
  const Index d = model.n_features(), k = model.n_outputs();
  if (rows.ndim() != 2 || rows.shape(1) != d || !(rows.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) ||
      rows.shape(0) > kMaxTerms / (model.work_per_row() / 2))
    return py::none();
  const Index n = rows.shape(0);
  auto out = has_output_axis ? py::array_t<Q>({n, k}) : py::array_t<Q>(n);
  Executor executor(1);
  model.predict(view_of(rows, static_cast<const Q*>(rows.data())), {out.mutable_data(), n, k}, executor);
  return out;
}

// The members of model::Metric.
py::tuple factorize(const model::Units& units) {
  constexpr std::string_view kLocalNames[] = {"none", "scalar", "diagonal", "full"};
  const auto metric = without_gil(0, [&](Executor& executor) { return model::Metric(units, executor); });
  return py::make_tuple(to_array(metric.scales), to_array(metric.projection), kLocalNames[int(metric.local)],
                        to_array(metric.factors));
}

// A getter that copies a member out, so that nothing can change a model.
template <class Owner, class Member>
auto copied(Member Owner::* member) {
  return [member](const Owner& owner) { return to_array(owner.*member); };
}

}  // namespace

void bind_model(py::module_& module) {
  bind_encoder(module);

  py::class_<model::Units>(module, "Units")
      .def(py::init(&make_units))
      .def_property_readonly("centers", copied(&model::Units::centers))
      .def_property_readonly("sigma", copied(&model::Units::sigma))
      .def_property_readonly("inv_cov", copied(&model::Units::inv_cov))
      .def_property_readonly("count", &model::Units::count)
      .def_property_readonly("has_projection",
                             [](const model::Units& units) { return !units.projection.empty(); })
      .def("factorize", factorize)
      .def("without_projection", &model::without_projection)
      .def_property_readonly("basis", [](const model::Units& units) { return name_of(units.basis); })
      .def_property_readonly("norm", [](const model::Units& units) { return name_of(units.norm); });

  py::class_<model::Readout>(module, "Readout")
      .def(py::init(&make_readout))
      .def_property_readonly("weights", copied(&model::Readout::weights))
      .def_property_readonly("bias", copied(&model::Readout::bias))
      .def_property_readonly("linear", copied(&model::Readout::linear))
      .def_property_readonly(
          "scales", [](const model::Readout& readout) { return to_array(model::output_scales(readout)); })
      .def_readonly("normalize", &model::Readout::normalize)
      .def_property_readonly(
          "link", [](const model::Readout& readout) { return model::kLinkNames[int(readout.link)]; })
      .def_property_readonly("counts", copied(&model::Readout::counts));

  py::class_<model::Model>(module, "Model")
      .def(py::init([](const model::Units& units, const model::Readout& readout,
                       std::shared_ptr<data::Encoder> encoder) {
        return without_gil(
            0, [&](Executor& executor) { return model::Model(units, readout, executor, encoder); });
      }))
      .def_property_readonly(
          "encoder",
          [](const model::Model& model) { return std::const_pointer_cast<data::Encoder>(model.encoder()); })
      .def_property_readonly("units", &model::Model::units)
      .def_property_readonly("readout", &model::Model::readout)
      .def_property_readonly("n_features", &model::Model::n_features)
      .def_property_readonly("n_outputs", &model::Model::n_outputs)
      .def("predict_quickly",
           [](const model::Model& model, py::handle X, bool has_output_axis) {
             py::object result = predict_quickly<double>(model, X, has_output_axis);
             return result.is_none() ? predict_quickly<float>(model, X, has_output_axis) : result;
           })
      .def("differentiate",
           [](const model::Model& model, const py::array& X, py::array values, py::array gradients,
              Index n_threads) {
             void* data = gradients.mutable_data();
             evaluate(X, values, n_threads,
                      [&]<class Q>(View<const Q> rows, View<Q> results, Executor& executor) {
                        model.differentiate(rows, results,
                                            {static_cast<Q*>(data), rows.rows, model.n_outputs() * rows.cols},
                                            executor);
                      });
           })
      .def("hessian",
           [](const model::Model& model, const py::array& X, py::array out, Index n_threads) {
             evaluate(X, out, n_threads, [&](auto rows, auto results, Executor& executor) {
               model::write_hessians(model, rows, results, executor);
             });
           })
      .def("predict", [](const model::Model& model, const py::array& X, py::array out, Index n_threads) {
        evaluate(X, out, n_threads, [&](auto rows, auto results, Executor& executor) {
          model.predict(rows, results, executor);
        });
      });

  module.def("activations", [](const model::Units& units, const py::array& X, py::array out,
                               bool squared_distances, Index n_threads) {
    evaluate(X, out, n_threads, [&](Table rows, auto results, Executor& executor) {
      model::write_activations(units, rows, results, squared_distances, executor);
    });
  });
  module.def("require_memory", require_memory);
}

}  // namespace rbfnet::python
