// The choice of instruction set, made once: the widest that the CPU has, or the one in RBFNET_ISA.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace rbfnet {

struct InstructionSet {
  std::string_view name;
  const KernelSet* kernels;
};

std::vector<InstructionSet> available_instruction_sets();  // widest first
const InstructionSet& active_instruction_set();

template <class T>
const Kernels<T>& kernels() {
  const KernelSet& set = *active_instruction_set().kernels;
  if constexpr (std::is_same_v<T, float>) {
    return set.float32;
  } else {
    return set.float64;
  }
}

inline const ScatterKernels& scatter_kernels() { return *active_instruction_set().kernels->scatter; }

// Copies between any layouts and precisions.
template <class From, class To>
void copy(View<From> from, View<To> to) {
  if constexpr (sizeof(From) == sizeof(To)) {
    kernels<To>().copy(from, to);
  } else if constexpr (sizeof(From) < sizeof(To)) {
    kernels<To>().widen(from, to);
  } else {
    kernels<double>().narrow(from, to);
  }
}

}  // namespace rbfnet
