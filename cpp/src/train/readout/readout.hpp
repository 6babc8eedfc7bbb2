// The output weights of a fixed hidden layer, by least squares.
#pragma once

#include <cmath>
#include <optional>

#include "data/samples.hpp"
#include "lstsq/ridge.hpp"
#include "model/activations.hpp"
#include "model/model.hpp"
#include "train/options.hpp"

namespace rbfnet::train {

// A ridge this much worse than the best is as good as it, and smaller weights keep float32 usable.
inline constexpr double kRidgeSlack = 0.002;

// Times the mean of the Gram matrix's diagonal, a ridge that keeps clear of rounding.
inline constexpr double kLeastRidge = 1e-12;

// Log odds have no range of their own; the float32 guarantee takes this one.
inline constexpr double kScoreRange = 10;
// For a classifier whose ridge was never validated, in units of a row's weight.
inline constexpr double kMildRidge = 0.02;

// The tail that a network has unless a linear one is asked for or proves better. A bias is collinear with
// normalised units.
inline int plain_degree(const FitOptions& options) { return options.is_normalized() ? -1 : 0; }
constexpr Index tail_size(int degree, Index n_features) { return degree < 0 ? 0 : 1 + degree * n_features; }

// The columns of the least-squares problem: the units' activations, then 1, then the features.
// Features and targets are taken from a middle value where a bias can make up for it, so that offsets cost no
// digits.
class Regressors {
 public:
  // `counts` is empty unless units are weighted by them. With `centers_targets`, the ridge pulls a normalised
  // network without a bias towards the targets' mean, not towards 0.
  Regressors(const model::Units& units, bool normalize, std::vector<double> counts, int degree,
             bool centers_targets, const data::Samples& samples, Executor& executor);
  Regressors(const model::Units& units, bool normalize, std::vector<double> counts, int degree,
             std::vector<double> target_origin, Executor& executor);

  int degree() const { return degree_; }
  bool is_normalized() const { return normalize_; }
  const std::vector<double>& target_origin() const { return target_origin_; }
  Index n_columns() const { return n_units() + n_tail(); }
  Index n_units() const { return activations_.tiers().count(); }
  Index n_tail() const { return tail_size(degree_, activations_.tiers().n_features()); }
  // Turns a linear tail into a bias, here and in equations made before.
  void drop_linear_part(lstsq::NormalEquations& equations);
  // Gives all targets one deviation, here and in equations made before, and keeps their total variance.
  // This serves scores alone: `readout` does not undo it.
  void balance_targets(const data::Samples& samples, lstsq::NormalEquations& equations);

  // It refers to this and to `samples`.
  lstsq::Design design(const data::Samples& samples) const;
  model::Readout readout(const Matrix<double>& coefficients) const;
  Matrix<double> coefficients(const model::Readout& readout) const;  // the reverse, for a target origin of 0

 private:
  void put_units(const model::Layer<double>& layer, const model::RowBlock<double>& rows, Index row,
                 lstsq::DesignBlock& block) const;

  model::Activations activations_;
  bool normalize_;
  std::vector<double> counts_;
  int degree_;
  std::vector<double> target_origin_, target_factors_;
};

// Refuses rows whose normal equations overflow.
void require_squarable(bool is_squarable);

// A table's learned coordinates are nearly collinear on its common levels. Free slopes could cancel there and
// then throw a rare level far off, so each gets a prior worth a part of one row.
void restrain_slopes(lstsq::NormalEquations& equations);

// Moves the bias into the weights, which leaves a normalised network's outputs as they are.
void absorb_bias(model::Readout& readout);

// Each unit's share of the samples' weight if options.normalize asks for it, else nothing.
std::vector<double> unit_counts(const model::Units& units, const data::Samples& samples,
                                const FitOptions& options, Executor& executor);

// The tail and the ridge for some units: as given, or with the least leave-one-out error.
class ReadoutProblem {
 public:
  // A score is computed where a choice needs one, and if `wants_score`.
  ReadoutProblem(const model::Units& units, const data::Samples& samples, const FitOptions& options,
                 std::optional<int> degree, std::optional<double> ridge, bool wants_score,
                 Executor& executor);

  int degree() const { return regressors_.degree(); }
  double ridge() const { return ridge_; }
  double mean_unit_square() const;  // the mean of the Gram matrix's diagonal, over the units
  // How much larger errors on new rows are than on the training rows; infinite for an interpolant.
  double optimism() const;
  // In the targets' own units. Also absent where the given ridge is too small to score.
  std::optional<double> loo_error() const;

  // The error that choices are made by, in which a target's units do not matter; infinite if unscored.
  double balanced_error() const { return score_ ? score_->loo_error : HUGE_VAL; }

  const Regressors& regressors() const { return regressors_; }
  const lstsq::NormalEquations& equations() const { return equations_; }
  std::pair<Regressors, lstsq::NormalEquations> release() && {
    return {std::move(regressors_), std::move(equations_)};
  }

 private:
  bool balances_targets() const {
    return !given_ridge_ && !samples_.has_labels() && samples_.n_outputs() > 1;
  }
  std::optional<lstsq::RidgeScore> evaluate(const lstsq::NormalEquations& equations,
                                            const Regressors& regressors) const;

  const data::Samples& samples_;
  std::optional<double> given_ridge_;  // as it is scored
  Executor& executor_;
  Regressors regressors_;
  lstsq::NormalEquations equations_;
  std::optional<lstsq::RidgeScore> score_;
  double ridge_ = 0;
};

// Refuses a number of units whose normal equations would not fit in memory.
void require_solvable(Index n_units);

}  // namespace rbfnet::train
