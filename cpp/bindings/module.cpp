#include "convert.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/host.hpp"

using namespace rbfnet;
using namespace rbfnet::python;

// Whatever Python can share between threads is immutable, so a free-threaded build needs no GIL.
PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  module.attr("version") = RBFNET_VERSION;
  module.attr("compiler") = RBFNET_COMPILER;
  module.attr("has_openmp") = has_openmp();
  module.attr("isa") = active_instruction_set().name;
  py::list available;
  for (const InstructionSet& set : available_instruction_sets()) available.append(set.name);
  module.attr("available_isas") = py::tuple(available);
  module.def("default_thread_count", default_thread_count);
  module.def("cgroup_cpu_quota", [](const std::string& root) { return cgroup_cpu_quota(root); });

  bind_cluster(module);
  bind_linalg(module);
  bind_model(module);
  bind_neighbors(module);
  bind_objective(module);
  bind_train(module);
  bind_io(module);
  bind_source(module);
  bind_stream(module);
  bind_interpolate(module);
  bind_hopfield(module);
  bind_kohonen(module);
  bind_rmlp(module);
  bind_ftf(module);
  bind_peak(module);
}
