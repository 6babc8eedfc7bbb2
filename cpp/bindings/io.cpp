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
      const int number = error.code().default_error_condition().value();  // Windows has codes of its own
      py::set_error(PyExc_OSError, py::make_tuple(number, error.code().message(), name));
    }
  });

  py::class_<io::Archive>(module, "Archive")
      .def(py::init())
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return without_gil(1, [&](Executor&) { return io::read_archive(path); });
                  })
      .def("write",
           [](const io::Archive& archive, const std::filesystem::path& path) {
             without_gil(1, [&](Executor&) { io::write_archive(archive, path); });
           })
      .def_static("parse", [](const py::bytes& bytes) { return io::Archive::parse(std::string_view(bytes)); })
      .def("serialize", [](const io::Archive& archive) { return py::bytes(archive.serialize()); })
      .def("__contains__", &io::Archive::has)
      .def("put_bytes", [](io::Archive& archive, const std::string& name,
                           const py::bytes& bytes) { archive.put(name, std::string_view(bytes)); })
      .def("get_bytes",
           [](const io::Archive& archive, const std::string& name) { return py::bytes(archive.bytes(name)); })
      .def("put_model", io::put_model)
      .def("get_model",
           [](const io::Archive& archive) {
             return without_gil(0, [&](Executor& executor) { return io::get_model(archive, executor); });
           })
      .def("put_uncertainty", io::put_uncertainty)
      .def("get_uncertainty", [](const io::Archive& archive, const model::Model& model) {
        return without_gil(0,
                           [&](Executor& executor) { return io::get_uncertainty(archive, model, executor); });
      });
}

}  // namespace rbfnet::python
