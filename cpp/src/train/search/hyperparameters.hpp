// One way to train a hidden layer by gradient: its size, its form, and how firmly it is held back.
#pragma once

#include <string>

#include "train/gradient/adam.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

struct Hyperparameters {
  Index size = 0;
  model::MetricForm form{};
  double width = 1;         // times the initial's
  double decay = 1;         // of the weights, times what suits the number of rows
  bool moves_units = true;  // if not, only the metric that all units share is learned
  int degree = 0;
  double effort = 1;  // times the usual number of steps

  std::string describe() const;
};

// The groups of parameter that the user's options leave to training.
PerGroup<bool> free_groups(const FitOptions& options);

// Whether an estimated covariance has to stay as it is, because a given sigma could not be kept beside a
// learned one.
bool keeps_estimate(const FitOptions& options);

// Takes candidates from an initial hidden layer, through training, to units.
class Trainer {
 public:
  explicit Trainer(const Study& study);

  const data::Scaling& scaling() const { return scaling_; }
  const PerGroup<bool>& free() const { return free_; }
  Index projection_rank() const;
  // Floating-point operations for one row in one step.
  double work_per_row(const Hyperparameters& params) const;

  Network start(const model::Units& initial, const Hyperparameters& params) const;
  void start_tail(Network& network, const Hyperparameters& params) const;
  // Whether units can be added or dropped, which they can if nothing ties them to the initial ones.
  bool can_reshape() const {
    return free_[kCenters] && free_[kArd] && free_[kScales] && study_.options.normalize != Normalize::counts;
  }
  bool can_split(const Hyperparameters& params) const { return params.moves_units && can_reshape(); }
  // Whether so many units may have widths of their own along shared axes.
  bool fits_own_axes(Index size) const;
  PerGroup<bool> trained_groups(const Hyperparameters& params) const;
  Schedule schedule(const Hyperparameters& params, const model::Units& initial, Index n_rows) const;
  // The network's units, with whatever was not free taken from the initial, bit for bit.
  model::Units units(const Network& network, const model::Units& initial) const;

  // To be called before `start` with a projection: wide data needs its principal axes.
  void prepare_projection();

 private:
  bool starts_additive(const Hyperparameters& params) const {
    return params.degree == 1 && study_.options.has_scores;
  }

  const Study& study_;
  data::Scaling scaling_;
  PerGroup<bool> free_;
  Matrix<double> axes_;
};

// Twice the units, for nearly the same function: each becomes two, a little apart.
Network split(const Network& network, double step, Random& random);

// One network for the mean of the outputs of several, which share their map.
Network mean_of(const std::vector<Network>& members);

// The name of the covariance that a network has, as users ask for it.
Covariance covariance_of(const Network& network);

}  // namespace rbfnet::train
