#include "convert.hpp"
#include "interpolate/tuning/choice.hpp"
#include "io/formula_records.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {
namespace splines {

using namespace interpolate;

Matrix<double> matrix_of(py::handle value) { return to_matrix(value.cast<std::optional<Doubles>>()); }

// An empty array is not wanted.
View<double> output_view(Doubles& array) {
  return array.size() ? View<double>{array.mutable_data(), array.shape(0), array.size() / array.shape(0)}
                      : View<double>();
}

// The dicts are those of rbfnet._interpolate.
InterpolationOptions options_of(const py::dict& given) {
  return {{find_kernel(given["kernel"].cast<std::string>()), given["degree"].cast<int>(),
           given["epsilon"].cast<double>(), given["smoothing"].cast<double>()},
          given["neighbors"].cast<std::optional<Index>>(),
          {parse_option<Solver>("solver", given["solver"].cast<std::string>(), kSolverNames),
           given["tolerance"].cast<double>(), given["verbose"].cast<bool>() ? print_progress : nullptr}};
}

// `saved` is what `save_layout` returned, or None.
std::shared_ptr<Layout> make_layout(const py::array& y, const std::optional<Doubles>& smoothing,
                                    const std::vector<double>& periods, bool is_spherical,
                                    const std::optional<Doubles>& inv_cov, const py::object& saved,
                                    Index n_threads) {
  const Embedding embedding{periods, is_spherical};
  std::optional<Chart> chart;
  std::optional<std::vector<Index>> places;
  if (!saved.is_none()) {
    chart = {embedding, matrix_of(saved["origin"]), matrix_of(saved["factor"])};
    const auto numbers =
        saved["places"].cast<py::array_t<Index, py::array::c_style | py::array::forcecast>>();
    places.emplace(numbers.data(), numbers.data() + numbers.size());
  }
  const Table points = as_table(y);
  const Matrix<double> metric = to_matrix(inv_cov);
  const std::span<const double> shares = as_span(smoothing);
  return without_gil(n_threads, [&](Executor& executor) {
    return std::make_shared<Layout>(points, chart ? *chart : Chart::around(points, embedding, metric), shares,
                                    std::move(places), executor);
  });
}

py::dict save_layout(const Layout& layout) {
  return py::dict("origin"_a = to_array(layout.chart().origin), "factor"_a = to_array(layout.chart().factor),
                  "places"_a = to_array(layout.places()));
}

py::dict choose_settings(const Layout& layout, const py::array& y, const py::array& d, const py::dict& given,
                         const py::dict& wanted, Index n_threads) {
  const InterpolationOptions options = options_of(given);
  const Wishes wishes{wanted["kernel"].cast<bool>(), wanted["epsilon"].cast<bool>(),
                      wanted["inv_cov"].cast<bool>(), !wanted["degree"].cast<bool>()};
  const Table points = as_table(y), values = as_table(d);
  const Choice choice = without_gil(n_threads, [&](Executor& executor) {
    return choose(points, values, layout, options, wishes, executor);
  });
  return py::dict("kernel"_a = choice.spline.kernel.name, "degree"_a = choice.spline.degree,
                  "epsilon"_a = choice.spline.epsilon, "smoothing"_a = to_array(choice.smoothings),
                  "scales"_a = to_array(choice.scales));
}

// `saved` is what `save_coefficients` returned, or None.
Interpolator make_interpolator(std::shared_ptr<Layout> layout, const py::array& d, const py::dict& given,
                               const py::object& saved, Index n_threads) {
  const InterpolationOptions options = options_of(given);
  std::optional<Coefficients> known;
  if (!saved.is_none()) known = {matrix_of(saved["weights"]), matrix_of(saved["polynomial"])};
  const Table values = as_table(d);
  return without_gil(n_threads, [&](Executor& executor) {
    return Interpolator(std::move(layout), values, options, std::move(known), executor);
  });
}

py::dict save_coefficients(const Interpolator& interpolator) {
  const Coefficients none, &coefficients = interpolator.coefficients() ? *interpolator.coefficients() : none;
  return py::dict("weights"_a = to_array(coefficients.weights),
                  "polynomial"_a = to_array(coefficients.polynomial));
}

Formula make_formula(const Layout& layout, const py::dict& given, const Doubles& weights,
                     const Doubles& polynomial, std::vector<double> ranges, Index n_threads) {
  const Spline spline = options_of(given).spline;
  model::Readout readout{
      .weights = to_matrix(weights), .bias = std::vector<double>(ranges.size()), .ranges = ranges};
  for (double& weight : readout.weights.values()) weight *= spline.kernel.sign;
  Matrix<double> coefficients = to_matrix(polynomial);
  return without_gil(n_threads, [&](Executor& executor) {
    return Formula(layout.chart(), {units_of(layout.sites()->points, spline), std::move(readout), executor},
                   spline.degree, std::move(coefficients));
  });
}

py::dict parts_of(const Formula& formula) {
  const Chart& chart = formula.chart();
  return py::dict("sum"_a = formula.sum(), "periods"_a = chart.embedding.periods,
                  "is_spherical"_a = chart.embedding.is_spherical, "origin"_a = to_array(chart.origin),
                  "factor"_a = to_array(chart.factor), "polynomial"_a = to_array(formula.polynomial()),
                  "middle"_a = to_array(formula.monomials().middle()),
                  "half"_a = to_array(formula.monomials().half()));
}

}  // namespace splines
}  // namespace

void bind_interpolate(py::module_& module) {
  using namespace splines;
  py::register_local_exception_translator([](std::exception_ptr failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const SingularSystem& error) {
      py::set_error(py::module_::import("numpy.linalg").attr("LinAlgError"), error.what());
    }
  });

  module.def("spline_kernel", [](std::string_view name) {
    const SplineKernel& kernel = find_kernel(name);
    return std::pair(kernel.least_degree, kernel.is_scale_free);
  });

  py::class_<Formula>(module, "Formula")
      .def("parts", parts_of)
      .def("put", [](const Formula& self, io::Archive& archive) { io::put_formula(archive, self); })
      .def("hessian", [](const Formula& self, const Doubles& x, Index n_threads) {
        auto out = new_result<double>(x.shape(0), self.n_outputs() * self.n_features() * self.n_features());
        const View<const double> rows = view_of(x, x.data());
        const View<double> results = view_of(out, out.mutable_data());
        without_gil(n_threads, [&](Executor& executor) { write_hessians(self, rows, results, executor); });
        return out;
      });

  py::class_<Layout, std::shared_ptr<Layout>>(module, "Layout")
      .def(py::init(&make_layout))
      .def_property_readonly("n_merged", &Layout::n_merged)
      .def("save", save_layout)
      .def("formula", make_formula)
      .def("choose", choose_settings);

  py::class_<Interpolator>(module, "Interpolator")
      .def(py::init(&make_interpolator))
      .def_property_readonly("n_outputs", &Interpolator::n_outputs)
      .def_property_readonly("is_global",
                             [](const Interpolator& self) { return self.coefficients() != nullptr; })
      .def("save", save_coefficients)
      .def("with_values",
           [](const Interpolator& self, const py::array& d, Index n_threads) {
             const Table values = as_table(d);
             return without_gil(n_threads,
                                [&](Executor& executor) { return self.with_values(values, executor); });
           })
      .def("evaluate",
           [](const Interpolator& self, const py::array& x, double max_distance, Doubles values,
              Doubles gradients, Doubles deviations, Index n_threads) {
             const Table rows = as_table(x);
             const Results results{output_view(values), output_view(gradients), output_view(deviations)};
             without_gil(n_threads,
                         [&](Executor& executor) { self.evaluate(rows, max_distance, results, executor); });
           })
      .def("loo_residuals", [](const Interpolator& self, const py::array& d, Index n_threads) {
        const Table values = as_table(d);
        return to_array(
            without_gil(n_threads, [&](Executor& executor) { return self.loo_residuals(values, executor); }));
      });
}

}  // namespace rbfnet::python
