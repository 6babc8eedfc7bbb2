// Least squares on each fold at a range of ridges, and the choice among those.
#pragma once

#include "lstsq/least_squares.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::train {

class RidgePath {
 public:
  RidgePath() = default;
  // Their targets are those of the samples less `origin`. With a `ridge`, it alone is tried.
  RidgePath(lstsq::NormalEquations training, const lstsq::Design& held_out, std::vector<double> origin,
            std::optional<double> ridge, Executor& executor);
  RidgePath(const model::Units& units, int degree, const data::Fold& fold, const Study& study);

  struct Choice {
    std::vector<double> ridges;  // for each output; empty if the sums overflowed
    FoldOutputs predictions;
  };
  // Held-out rows cannot see what huge weights do between and beyond the rows, but the marginal likelihood
  // charges for them. So each output gets the larger of the two ridges that these ask for.
  static Choice choose(const std::vector<RidgePath>& paths, Executor& executor);

 private:
  struct Point {
    double ridge;
    std::vector<double> errors, costs;  // for each output: squares held out, and −2 log evidence
  };

  void descend(Executor& executor);
  Matrix<double> predict(const Matrix<double>& coefficients, Executor& executor) const;
  // Solved again, since keeping those of every ridge would take twenty times the targets' memory.
  Matrix<double> solve(double ridge, Executor& executor) const;

  lstsq::NormalEquations equations_;
  Matrix<double> held_out_;  // [A | B]ᵀ, not weighted
  std::vector<double> weights_, origin_;
  bool has_given_ridge_ = false;
  std::vector<Point> points_;
};

// Held-out squared errors of least squares on the units of each fold, or on the same units in all.
Validation validate_least_squares(std::span<const model::Units> units, int degree,
                                  const std::vector<data::Fold>& folds, const Study& study);

// Each output's coefficients at its own ridge, of which there are few distinct ones. The rest is of the
// least. Without a `design`, the equations are solved as they stand.
lstsq::LeastSquares solve_with_ridges(const lstsq::Design* design, const lstsq::NormalEquations& equations,
                                      std::span<const double> ridges, Executor& executor);

}  // namespace rbfnet::train
