// Equal rows.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace rbfnet::data {

// Numbers the distinct rows of a matrix, in the order that they first come. NaN equals NaN.
struct DistinctRows {
  explicit DistinctRows(View<const double> rows);

  std::vector<Index> numbers;  // of each row
  std::vector<Index> firsts;   // the first row with each number

  Index count() const { return std::ssize(firsts); }
};

Matrix<double> side_by_side(View<const double> left, View<const double> right);

}  // namespace rbfnet::data
