// A generalised additive model, by backfitting (Hastie and Tibshirani): an effect for each column of a table.
#pragma once

#include "train/encoder/smoother.hpp"

namespace rbfnet::train {

class Loss;

// Values for a column's entries. A row must not see itself in them, or a network would trust them more on its
// training rows than they deserve, so there is a version without each fold too.
struct Effect {
  static constexpr Index kFolds = 8;

  std::vector<double> values;
  std::vector<std::vector<double>> without_fold;

  bool is_zero() const {
    return std::ranges::all_of(values, [](double value) { return value == 0; });
  }
  double cross_fitted(const BinnedColumn& column, Index row, Index fold) const {
    return column.at(without_fold[fold], row);
  }
};

// The columns of all rows, and the fold of each row.
struct BinnedTable {
  std::vector<BinnedColumn> columns;
  std::vector<std::uint8_t> folds;
};

// On the scale of the loss's standardised outputs.
struct AdditiveModel {
  std::vector<double> intercepts;
  std::vector<std::vector<Effect>> effects;  // for each output and column
  Matrix<double> residuals;                  // outputs × rows, weighted
};

// For the first `n_outputs`.
AdditiveModel fit_additive(const BinnedTable& table, const data::Samples& samples, const Loss& loss,
                           Index n_outputs, Executor& executor);

// The shrunken means of `values` at each level.
Effect level_means(const BinnedTable& table, const BinnedColumn& column, std::span<const double> values);

}  // namespace rbfnet::train
