#include "kernels/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <xsimd/config/xsimd_cpuid.hpp>

#include "runtime/names.hpp"

namespace rbfnet {

extern const KernelSet avx512_kernels, avx2_kernels, baseline_kernels;

std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(__x86_64__)
  const auto cpu = xsimd::available_architectures();
  // Every CPU with these four has AVX-512VL too.
  if (RBFNET_EMULATE_AVX512 || (cpu.avx512f && cpu.avx512cd && cpu.avx512dq && cpu.avx512bw))
    sets.push_back({"avx512", &avx512_kernels});
  if (cpu.fma3_avx2) sets.push_back({"avx2", &avx2_kernels});
#endif
  sets.push_back({"baseline", &baseline_kernels});
  return sets;
}

const InstructionSet& active_instruction_set() {
  static const InstructionSet active = [] {
    static constexpr std::string_view kWidestFirst[] = {"avx512", "avx2", "baseline"};
    const auto rank = [](std::string_view name) {
      return parse_option<int>("RBFNET_ISA", name, kWidestFirst);
    };
    const char* ceiling = std::getenv("RBFNET_ISA");
    const int first = ceiling && *ceiling ? rank(ceiling) : 0;
    const auto sets = available_instruction_sets();
    return *std::ranges::find_if(sets, [&](const InstructionSet& set) { return rank(set.name) >= first; });
  }();
  return active;
}

}  // namespace rbfnet
