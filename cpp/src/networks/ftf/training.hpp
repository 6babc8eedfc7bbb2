// The series expansion of a table [X | y], after Tkachenko. docs/ftf.md has the formulas.
#pragma once

#include "networks/ftf/ftf.hpp"

namespace rbfnet::ftf {

enum class FtfVariant { classic, table, refit };
inline constexpr std::string_view kFtfVariantNames[] = {"classic", "table", "refit"};

FtfSeries train_ftf(const Table& X, const Table& y, FtfVariant variant, Index degree, Executor& executor);

}  // namespace rbfnet::ftf
