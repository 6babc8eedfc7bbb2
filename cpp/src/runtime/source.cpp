#include "runtime/source.hpp"

namespace rbfnet {

constexpr Index kCellsAtOnce = 1 << 14;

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

  const Index step = ceil_div(kCellsAtOnce, cols() + 1);
  Matrix<double> storage;
  for (Index first = 0; first < rows(); first += step, executor.checkpoint())
    rbfnet::require_finite(row_range(first, std::min(step, rows() - first), storage), name, first);
}

bool Source::has_missing_cells(std::string_view name, Executor& executor) const {
  const Index step = ceil_div(kCellsAtOnce, cols() + 1), n_blocks = ceil_div(rows(), step);
  const auto block = [&](Index index, Matrix<double>& storage) {
    return row_range(index * step, std::min(step, rows() - index * step), storage);
  };
  std::vector<char> is_finite(n_blocks);
  executor.for_each(n_blocks, 16.0 * rows() * cols(), [&](Index index) {
    Matrix<double> storage;
    is_finite[index] = all_finite(block(index, storage));
  });
  Matrix<double> storage;
  for (Index index = 0; index < n_blocks; ++index, executor.checkpoint())
    if (!is_finite[index]) require_no_infinity(block(index, storage), name, index * step);
  return std::ranges::count(is_finite, false) > 0;
}

}  // namespace rbfnet
