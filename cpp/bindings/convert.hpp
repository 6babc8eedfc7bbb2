// Between NumPy arrays and the core's types. The Python layer has already made each array a native,
// aligned float32 or float64.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <span>

#include "gil.hpp"
#include "runtime/executor.hpp"
#include "runtime/host.hpp"
#include "runtime/table.hpp"

namespace rbfnet::python {

namespace py = pybind11;
using namespace py::literals;

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// A vector is seen as one column.
template <class T>
View<T> view_of(const py::array& array, T* data) {
  constexpr Index kSize = sizeof(T);
  if (array.ndim() == 1) return {data, array.shape(0), 1, array.strides(0) / kSize};
  return {data, array.shape(0), array.shape(1), array.strides(0) / kSize, array.strides(1) / kSize};
}

inline Table as_table(const py::array& array) {
  if (array.itemsize() == sizeof(float)) return view_of(array, static_cast<const float*>(array.data()));
  return view_of(array, static_cast<const double*>(array.data()));
}

inline Matrix<double> to_matrix(const std::optional<Doubles>& array) {
  return array ? Matrix<double>(view_of(*array, array->data())) : Matrix<double>();
}

inline std::span<const double> as_span(const std::optional<Doubles>& array) {
  return array ? std::span(array->data(), array->size()) : std::span<const double>();
}

template <class T>
py::array_t<T> to_array(const Matrix<T>& matrix) {
  return py::array_t<T>({matrix.rows(), matrix.cols()}, matrix.data());
}

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  return py::array_t<T>(values.size(), values.data());
}

// For results that may be far larger than the rows that they answer.
template <class T>
py::array_t<T> new_result(Index rows, Index cols) {
  require_memory(double(sizeof(T)) * rows * cols, "the result", "pass fewer rows at a time");
  return py::array_t<T>({rows, cols});
}

inline void print_progress(std::string_view line) {
  const RetakenGil gil;
  py::print("rbfnet:", line, "flush"_a = true);
}

// Returns `job(executor)`, during which other Python threads run and Ctrl-C is obeyed.
template <class Job>
auto without_gil(Index n_threads, Job&& job) {
  Executor executor(n_threads, raise_pending_signal);
  const ReleasedGil released;
  return job(executor);
}

void bind_cluster(py::module_& module);
void bind_encoder(py::module_& module);
void bind_ftf(py::module_& module);
void bind_hopfield(py::module_& module);
void bind_interpolate(py::module_& module);
void bind_io(py::module_& module);
void bind_kohonen(py::module_& module);
void bind_linalg(py::module_& module);
void bind_model(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_objective(py::module_& module);
void bind_peak(py::module_& module);
void bind_rmlp(py::module_& module);
void bind_source(py::module_& module);
void bind_stream(py::module_& module);
void bind_train(py::module_& module);

}  // namespace rbfnet::python
