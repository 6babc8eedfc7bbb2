#include "convert.hpp"
#include "interpolate/interpolator.hpp"
#include "runtime/names.hpp"

namespace rbfnet::python {
namespace {

const interpolate::SplineKernel& find_kernel(std::string_view name) {
  std::vector<std::string_view> names;
  for (const interpolate::SplineKernel& kernel : interpolate::kSplineKernels) names.push_back(kernel.name);
  return interpolate::kSplineKernels[parse_option<int>("kernel", name, names)];
}

// From the dict that rbfnet.RBFInterpolator makes. "solution" is what `solution` below returned, or None.
interpolate::Interpolator make_interpolator(const py::array& y, const py::array& d, const py::dict& given,
                                            Index n_threads) {
  const auto matrix = [](py::handle value) { return to_matrix(value.cast<std::optional<Doubles>>()); };
  const Matrix<double> smoothing = matrix(given["smoothing"]), inv_cov = matrix(given["inv_cov"]);
  const auto epsilon = given["epsilon"].cast<std::optional<double>>();
  interpolate::InterpolationOptions options;
  options.spline = {find_kernel(given["kernel"].cast<std::string>()), given["degree"].cast<int>(),
                    epsilon.value_or(1), 1};
  options.smoothing.assign(smoothing.values().begin(), smoothing.values().end());
  options.n_neighbors = given["neighbors"].cast<std::optional<Index>>();
  options.is_guarded = given["smoothing"].is_none();

  std::optional<interpolate::Chart> chart;
  std::optional<interpolate::Coefficients> known;
  if (const py::object solution = given["solution"]; solution.is_none()) {
    options.tunes_epsilon = !epsilon;
    options.tunes_smoothing = options.is_guarded;
  } else {
    options.spline.epsilon = solution["epsilon"].cast<double>();
    options.spline.smoothing = solution["smoothing"].cast<double>();
    chart = {matrix(solution["origin"]), matrix(solution["factor"])};
    known = {matrix(solution["weights"]), matrix(solution["polynomial"])};
  }
  const Table points = as_table(y), values = as_table(d);
  return without_gil(n_threads, [&](Executor& executor) {
    return interpolate::Interpolator(points, values,
                                     chart ? *chart : interpolate::Chart::around(points, inv_cov), options,
                                     known, executor);
  });
}

py::dict solution(const interpolate::Interpolator& interpolator) {
  const interpolate::Coefficients coefficients =
      interpolator.coefficients() ? *interpolator.coefficients() : interpolate::Coefficients{};
  return py::dict(
      "epsilon"_a = interpolator.spline().epsilon, "smoothing"_a = interpolator.spline().smoothing,
      "origin"_a = to_array(interpolator.chart().origin), "factor"_a = to_array(interpolator.chart().factor),
      "weights"_a = to_array(coefficients.weights), "polynomial"_a = to_array(coefficients.polynomial));
}

}  // namespace

void bind_interpolate(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const interpolate::SingularSystem& error) {
      py::set_error(py::module_::import("numpy.linalg").attr("LinAlgError"), error.what());
    }
  });

  module.def("spline_kernel", [](std::string_view name) {
    const interpolate::SplineKernel& kernel = find_kernel(name);
    return std::pair(kernel.least_degree, kernel.is_scale_free);
  });

  py::class_<interpolate::Interpolator>(module, "Interpolator")
      .def(py::init(&make_interpolator))
      .def_property_readonly("solution", solution)
      .def_property_readonly("n_outputs", &interpolate::Interpolator::n_outputs)
      .def_property_readonly("n_merged", &interpolate::Interpolator::n_merged)
      .def("evaluate",
           [](const interpolate::Interpolator& interpolator, const py::array& x, double max_distance,
              Doubles values, std::optional<Doubles> gradients, Index n_threads) {
             const Table rows = as_table(x);
             const View<double> out = view_of(values, values.mutable_data());
             const View<double> slopes =
                 gradients ? view_of(*gradients, gradients->mutable_data()) : View<double>();
             without_gil(n_threads, [&](Executor& executor) {
               interpolator.evaluate(rows, max_distance, out, slopes, executor);
             });
           })
      .def("loo_residuals", [](const interpolate::Interpolator& interpolator, Index n_threads) {
        return to_array(
            without_gil(n_threads, [&](Executor& executor) { return interpolator.loo_residuals(executor); }));
      });
}

}  // namespace rbfnet::python
