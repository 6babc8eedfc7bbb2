// A Gaussian process conditioned on some rows.
#pragma once

#include "linalg/panels.hpp"
#include "model/uncertainty.hpp"
#include "train/process/observations.hpp"
#include "train/process/settings.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

class Posterior {
 public:
  // `rows` are encoded.
  Posterior(const ProcessSettings& settings, const data::Samples& rows, const Study& study)
      : executor_(study.executor),
        targets_(rows),
        observations_(rows, targets_, study.all.has_groups()),
        process(settings.kernel(), settings.metric(),
                {settings.metric().apply(observations_.X), observations_.noise_shares, observations_.groups,
                 observations_.groups.empty() ? 0 : std::exp(settings.log_group_variance.value)},
                settings.nuggets(observations_.size())),
        fit_(observations_, process.factors(executor_), process.nuggets(), executor_) {
    for (Index j = 0; j < fit_.weights.rows(); ++j)
      for (Index o = 0; o < fit_.weights.cols(); ++o) fit_.weights(j, o) *= targets_.unit(o);
  }

  Matrix<double> means(const Matrix<double>& X) const {
    Matrix<double> means = process.means(X, fit_.weights, executor_);
    for (Index i = 0; i < means.rows(); ++i) linalg::add_to(means.row(i), targets_.mean);
    return means;
  }

  // A new row comes from a new group, if there are any.
  std::vector<model::Spread> spreads() const {
    std::vector<model::Spread> spreads;
    for (Index o = 0; o < fit_.weights.cols(); ++o) {
      const double signal = fit_.variances[o] * std::pow(targets_.deviation[o], 2);
      const double share = process.nuggets()[fit_.nugget_of[o]] + process.sites().group_variance;
      spreads.push_back({.noise = std::sqrt(signal * share),
                         .deviation = targets_.deviation[o],
                         .signal = signal,
                         .nugget = fit_.nugget_of[o]});
    }
    return spreads;
  }

  model::Units units() const { return process.units(observations_.X); }

  model::Readout readout() const {
    const auto& components = process.kernel().components;
    const Index n = observations_.size(), k = fit_.weights.cols();
    model::Readout readout{Matrix<double>(n * std::ssize(components), k), targets_.mean};
    for (Index j = 0; j < readout.weights.rows(); ++j)
      for (Index o = 0; o < k; ++o)
        readout.weights(j, o) = components[j / n].variance * fit_.weights(j % n, o);
    for (Index j = 0; j < n; ++j)
      for (Index o = 0; o < k; ++o) readout.bias[o] += model::Kernel::kConstant * fit_.weights(j, o);
    return readout;
  }

 private:
  Executor& executor_;
  data::TargetScaling targets_;
  Observations observations_;

 public:
  const model::Process process;

 private:
  Conditioned fit_;
};

}  // namespace rbfnet::train
