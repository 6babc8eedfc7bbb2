#include "data/distinct.hpp"

#include <bit>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace rbfnet::data {

// A hash table with open addressing, whose slots hold numbers.
DistinctRows::DistinctRows(View<const double> rows) : numbers(rows.rows) {
  const auto hash = [&](Index i) {
    std::uint64_t bits = 0;
    for (Index j = 0; j < rows.cols; ++j) {
      // The sum turns −0 into 0.
      if (!std::isnan(rows(i, j))) bits ^= std::bit_cast<std::uint64_t>(rows(i, j) + 0.0);
      bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
      bits ^= bits >> 29;
    }
    return bits;
  };
  const auto are_equal = [&](Index a, Index b) {
    for (Index j = 0; j < rows.cols; ++j)
      if (rows(a, j) != rows(b, j) && !(std::isnan(rows(a, j)) && std::isnan(rows(b, j)))) return false;
    return true;
  };
  std::vector<Index> slots(std::bit_ceil(std::size_t(2 * rows.rows)), -1);
  CancellationPoll poll;
  for (Index i = 0; i < rows.rows; ++i, poll(32 + rows.cols)) {
    std::size_t slot = hash(i) & (slots.size() - 1);
    while (slots[slot] >= 0 && !are_equal(firsts[slots[slot]], i)) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] < 0) slots[slot] = count(), firsts.push_back(i);
    numbers[i] = slots[slot];
  }
}

Matrix<double> side_by_side(View<const double> left, View<const double> right) {
  Matrix<double> both(left.rows, left.cols + right.cols);
  copy(left, both.view().col_range(0, left.cols));
  copy(right, both.view().col_range(left.cols, right.cols));
  return both;
}

}  // namespace rbfnet::data
