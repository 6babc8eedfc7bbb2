// Scores a hidden layer, trained anew in each fold, on the rows that the fold held out.
#pragma once

#include <optional>

#include "data/folds.hpp"
#include "lstsq/gram.hpp"
#include "model/model.hpp"
#include "train/gradient/network.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

struct Validation {
  data::Losses losses;             // squared errors: of standardised targets, or of calibrated probabilities
  double ridge = 0;                // regression: the one that did best
  Matrix<double> residuals{};      // regression: of the validation rows
  double inverse_temperature = 1;  // classes: the factor on the scores that calibrates them
  double log_loss = 0;             // classes
};

// A network that was trained on one fold, and its hidden layer in the units of X.
struct FoldNetwork {
  const data::Fold* fold;
  const data::Scaling* scaling;
  Network network{};
  model::Units units{};
};

// Least squares for one fold's units at a range of ridges, or at the one given.
class RidgePath {
 public:
  RidgePath() = default;
  RidgePath(const model::Units& units, int degree, const data::Fold& fold, const Study& study);

  // The largest ridge that is about the best over all folds.
  static Validation pool(const std::vector<RidgePath>& paths, Executor& executor);

 private:
  struct Point {
    double ridge;
    data::Losses losses;
  };

  // Of the held-out rows, times the roots of their weights, with an output in each row.
  Matrix<double> errors(const Matrix<double>& coefficients) const;
  // Solved again, since keeping those of every ridge would take twenty times the targets' memory.
  Matrix<double> residuals(double ridge, Executor& executor) const;

  const data::Samples* validation_ = nullptr;
  lstsq::NormalEquations equations_;
  Matrix<double> held_out_;  // [A | B]ᵀ, weighted, in whole panels
  bool has_given_ridge_ = false;
  std::vector<Point> points_;
};

// `scores` holds a classifier's outputs for each fold's validation rows.
Validation validate_scores(const std::vector<Matrix<double>>& scores, const std::vector<data::Fold>& folds);

// The softmax of one row's scores times `inverse_temperature`. Two classes have one score, against 0.
std::vector<double> probabilities(std::span<const double> scores, double inverse_temperature = 1);

Matrix<double> predictions(const model::Model& model, const data::Samples& samples, Executor& executor);

}  // namespace rbfnet::train
