// Powers of two that bring numbers of extreme size to where their squares neither overflow nor vanish.
#pragma once

#include "runtime/table.hpp"

namespace rbfnet::cluster {

double largest_magnitude(const Table& table, Executor& executor);

// The power of two that keeps products of such numbers, and their sums, within float64's range.
int safe_exponent(double magnitude);

void rescale(std::span<double> values, int exponent);

// X times a power of two. It is copied unless the exponent is 0.
class ScaledTable {
 public:
  ScaledTable(const Table& X, int exponent);
  ScaledTable(const ScaledTable&) = delete;

  const Table& table() const { return table_; }

 private:
  Matrix<double> copy_;
  Table table_;
};

}  // namespace rbfnet::cluster
