#include <pybind11/stl/filesystem.h>

#include "convert.hpp"
#include "io/file.hpp"
#include "io/records.hpp"

namespace rbfnet::python {

void bind_io(py::module_& module) {
  // OSError picks its subclass, such as FileNotFoundError, from the number.
  py::register_local_exception_translator([](std::exception_ptr failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::filesystem::filesystem_error& error) {
      const auto name = py::module_::import("os").attr("fspath")(error.path1());
      py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), error.code().message(), name));
    }
  });

  py::class_<Archive>(module, "Archive")
      .def(py::init())
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return without_gil(1, [&](Executor&) { return read_archive(path); });
                  })
      .def("write",
           [](const Archive& archive, const std::filesystem::path& path) {
             without_gil(1, [&](Executor&) { write_archive(archive, path); });
           })
      .def_static("parse", [](const py::bytes& bytes) { return Archive::parse(std::string_view(bytes)); })
      .def("serialize", [](const Archive& archive) { return py::bytes(archive.serialize()); })
      .def("__contains__", &Archive::has)
      .def("put_bytes", [](Archive& archive, const std::string& name,
                           const py::bytes& bytes) { archive.put(name, std::string_view(bytes)); })
      .def("get_bytes",
           [](const Archive& archive, const std::string& name) { return py::bytes(archive.bytes(name)); })
      .def("put_model", put_model)
      .def("get_model",
           [](const Archive& archive) {
             return without_gil(0, [&](Executor& executor) { return get_model(archive, executor); });
           })
      .def("put_uncertainty", put_uncertainty)
      .def("get_uncertainty", get_uncertainty);
}

}  // namespace rbfnet::python
