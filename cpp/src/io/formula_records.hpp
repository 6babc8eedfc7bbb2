// What the C API needs of a global interpolant, as entries of an archive.
#pragma once

#include "interpolate/formula.hpp"
#include "io/archive.hpp"

namespace rbfnet::io {

void put_formula(Archive& archive, const interpolate::Formula& formula);
bool has_formula(const Archive& archive);
interpolate::Formula get_formula(const Archive& archive, Executor& executor);

}  // namespace rbfnet::io
