#include "runtime/source.hpp"

namespace rbfnet {

Table Source::row_range(Index first, Index count, Matrix<double>& storage) const {
  if (!decode_) return table_.row_range(first, count);
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return storage = gather(rows);
}

Matrix<double> Source::gather(std::span<const Index> rows) const {
  if (!decode_) return table_.gather(rows);
  Matrix<double> result(std::ssize(rows), cols());
  CancellationPoll poll;
  for (Index i = 0; i < result.rows(); ++i, poll(result.cols()))
    for (Index j = 0; j < result.cols(); ++j) result(i, j) = decode_(&cells_(rows[i], j));
  return result;
}

void Source::require_finite(std::string_view name, Executor& executor) const {
  if (!decode_) return rbfnet::require_finite(table_, name, executor);
  constexpr Index kCellsAtOnce = 1 << 14;
  const Index step = ceil_div(kCellsAtOnce, cols() + 1);
  Matrix<double> storage;
  for (Index first = 0; first < rows(); first += step, executor.checkpoint())
    rbfnet::require_finite(row_range(first, std::min(step, rows() - first), storage), name, first);
}

}  // namespace rbfnet
