#include "data/distinct.hpp"

#include <bit>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace rbfnet::data {

// A hash table with open addressing, whose slots hold a number under the top bits of its hash.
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
  constexpr Index kAhead = 8, kNumberBits = (Index{1} << 40) - 1;
  std::vector<Index> slots(std::bit_ceil(std::size_t(2 * rows.rows)), -1);
  const std::size_t mask = slots.size() - 1;
  CancellationPoll poll;
  // A row's hash waits in the place of its number, so that its slot can be fetched early.
  for (Index i = 0; i < rows.rows; ++i, poll(8 * rows.cols)) numbers[i] = Index(hash(i) >> 1);
  for (Index i = 0; i < rows.rows; ++i, poll(32 + rows.cols)) {
    if (i + kAhead < rows.rows) __builtin_prefetch(&slots[numbers[i + kAhead] & mask]);
    const Index tag = numbers[i] & ~kNumberBits;
    const auto is_other = [&](Index entry) {
      return (entry & ~kNumberBits) != tag || !are_equal(firsts[entry & kNumberBits], i);
    };
    std::size_t slot = numbers[i] & mask;
    while (slots[slot] >= 0 && is_other(slots[slot])) slot = (slot + 1) & mask;
    if (slots[slot] < 0) slots[slot] = tag | count(), firsts.push_back(i);
    numbers[i] = slots[slot] & kNumberBits;
  }
}

Matrix<double> side_by_side(View<const double> left, View<const double> right) {
  Matrix<double> both(left.rows, left.cols + right.cols);
  copy(left, both.view().col_range(0, left.cols));
  copy(right, both.view().col_range(left.cols, right.cols));
  return both;
}

}  // namespace rbfnet::data
