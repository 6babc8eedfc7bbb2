// The series expansion of a table [X | y], after Tkachenko. docs/ftf.md has the formulas.
#pragma once

#include "networks/ftf/ftf.hpp"

namespace rbfnet::ftf {

enum class Variant { classic, table, refit };
inline constexpr std::string_view kVariantNames[] = {"classic", "table", "refit"};

Series train(const Table& X, const Table& y, Variant variant, Index degree, Executor& executor);

}  // namespace rbfnet::ftf
