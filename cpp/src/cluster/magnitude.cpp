#include "cluster/magnitude.hpp"

#include <cmath>

#include "runtime/host.hpp"

namespace rbfnet::cluster {

double largest_magnitude(const Table& table, Executor& executor) {
  std::atomic<double> largest = 0;
  executor.for_each_range(table.rows(), 16.0 * table.cols(), [&](Index first, Index count) {
    const double local = table.row_range(first, count).visit([](auto view) {
      double most = 0;
      for (Index i = 0; i < view.rows; ++i)
        for (Index j = 0; j < view.cols; ++j)
          if (std::abs(view(i, j)) > most) [[unlikely]]
            most = std::abs(view(i, j));
      return most;
    });
    for (double seen = largest; local > seen && !largest.compare_exchange_weak(seen, local);) {
    }
  });
  return largest;
}

int safe_exponent(double magnitude) {
  constexpr int kLeast = -110, kMost = 300;
  const int exponent = magnitude > 0 ? std::ilogb(magnitude) : 0;
  return exponent < kLeast ? -exponent : std::min(0, kMost - exponent);
}

void rescale(std::span<double> values, int exponent) {
  if (exponent == 0) return;
  for (double& value : values) value = std::ldexp(value, exponent);
}

ScaledTable::ScaledTable(const Table& X, int exponent) : table_(X) {
  if (exponent == 0) return;
  require_memory(8.0 * X.rows() * X.cols(), "A scaled copy of X", "bring X nearer to 1");
  copy_ = X.visit([](auto view) { return Matrix<double>(view); });
  rescale(copy_.values(), exponent);
  table_ = copy_;
}

}  // namespace rbfnet::cluster
