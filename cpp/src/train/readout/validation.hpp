// Scores on the rows that folds held out, by which all candidates are compared.
#pragma once

#include <optional>

#include "data/folds.hpp"
#include "model/model.hpp"
#include "train/gradient/network.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

// Temperature scaling, with a bias for each output: the map from a classifier's scores to its log odds.
struct Calibration {
  double inverse_temperature = 1;
  std::vector<double> biases{};  // or empty

  void apply(model::Readout& readout) const;
};

struct Validation {
  data::Losses losses;           // squared errors: of standardised targets, or of calibrated probabilities
  std::vector<double> ridges{};  // the one that did best for each output, or for all; or empty
  Matrix<double> residuals{};    // regression: of the held-out rows, fold after fold
  Calibration calibration{};     // classes
  double error = 0;              // as reported: an RMSE over all outputs, or the log loss
};

// A network that was trained on one fold, and its hidden layer in the units of X.
struct FoldNetwork {
  const data::Fold* fold;
  const data::Scaling* scaling;
  Network network{};
  model::Units units{};
};

// A model's outputs for each fold's held-out rows.
using FoldOutputs = std::vector<Matrix<double>>;

Validation validate_values(const FoldOutputs& predictions, const std::vector<data::Fold>& folds,
                           const data::TargetScaling& targets);
// With `loss(target, prediction, output)` in place of the squared error.
Validation validate_values(const FoldOutputs& predictions, const std::vector<data::Fold>& folds,
                           const data::TargetScaling& targets,
                           const std::function<double(double, double, Index)>& loss);
// For scores that were trained on the log loss, and for least-squares estimates of the probabilities.
Validation validate_scores(const FoldOutputs& scores, const std::vector<data::Fold>& folds);
Validation validate_shares(FoldOutputs shares, const std::vector<data::Fold>& folds, Executor& executor);

// The softmax of one row's scores times `inverse_temperature`. Two classes have one score, against 0.
std::vector<double> probabilities(std::span<const double> scores, double inverse_temperature = 1);

Matrix<double> predictions(const model::Model& model, const data::Samples& samples, Executor& executor);

}  // namespace rbfnet::train
