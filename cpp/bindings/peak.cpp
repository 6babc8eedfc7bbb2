#include <atomic>

#include "convert.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/peak_kernels.hpp"

namespace rbfnet::python {

void bind_peak(py::module_& module) {
  const PeakKernels* peak = active_instruction_set().kernels->peak;
  module.attr("has_fma") = peak->is_fused;

  // Returns the number of multiply-adds that `n_tasks` equal tasks did, as their results count them.
  module.def(
      "multiply_adds",
      [peak](bool in_float32, Index n_tasks, Index n_threads) {
        constexpr Index kSteps = 1 << 16;  // some 100 µs, and few enough for float32 to count exactly
        constexpr double kTaskWork = 1e7;
        const PeakKernels::Chains advance = in_float32 ? peak->float32 : peak->float64;
        return without_gil(n_threads, [&](Executor& executor) {
          std::atomic<Index> total = 0;
          executor.for_each(n_tasks, n_tasks * kTaskWork,
                            [&](Index) { total += Index(advance(kSteps, 1, 1)); });
          return total.load();
        });
      },
      "in_float32"_a, "n_tasks"_a, "n_threads"_a);
}

}  // namespace rbfnet::python
