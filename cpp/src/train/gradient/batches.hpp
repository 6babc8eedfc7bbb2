// Training rows, standardised and transposed into panels once, so that a step only has to pick some.
#pragma once

#include <vector>

#include "data/samples.hpp"
#include "data/scaling.hpp"
#include "kernels/kernels.hpp"

namespace rbfnet::train {

// Rows are dealt out in blocks of this many, the same on every instruction set.
inline constexpr Index kBlockRows = kMaxLanes;

template <class T>
struct RowPanel {
  const T* features;  // d rows, then a row of ones
  const T* targets;   // k rows, or one of class numbers
  const T* weights;
};

template <class T>
class Batches {
 public:
  // Keeps the order of the samples. Weights are scaled to a mean of 1, and padding has none.
  Batches(const data::Samples& samples, const data::Scaling& scaling, const data::TargetScaling& targets);

  Index n_rows() const { return n_rows_; }
  Index n_blocks() const { return ceil_div(n_rows_, kBlockRows); }

  RowPanel<T> panel(Index index) const {
    const T* data = panels_.row(index).data();
    return {data, data + (n_features_ + 1) * lanes_, data + panels_.cols() - lanes_};
  }

 private:
  Index n_rows_, n_features_, lanes_;
  Matrix<T> panels_;
};

}  // namespace rbfnet::train
