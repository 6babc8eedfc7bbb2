// What every choice of a hidden layer starts from: a sample of the rows that fits in memory, and its scaling.
#pragma once

#include "data/folds.hpp"
#include "data/samples.hpp"
#include "data/scaling.hpp"
#include "runtime/errors.hpp"
#include "train/loss/loss.hpp"
#include "train/options.hpp"

namespace rbfnet::train {

struct Study {
  Study(const data::Samples& all, const FitOptions& options, std::optional<Index> size, Executor& executor)
      : all(all),
        options(options),
        loss(loss_for(all)),
        size(size),
        executor(executor),
        random(options.seed),
        sample(all.subsample(sample_size(), random)),
        X(sample.features()),
        scaling(X),
        targets(sample) {}

  const data::Samples& all;
  const FitOptions& options;
  const Loss& loss;
  std::optional<Index> size;  // of the network, unless that is to be chosen
  Executor& executor;
  Random random;
  data::Samples sample;
  Matrix<double> X;  // the sample's features
  data::Scaling scaling;
  data::TargetScaling targets;

  const std::vector<data::Fold>& folds() const {
    if (folds_.empty()) folds_ = data::make_folds(sample, Random(options.seed));
    return folds_;
  }

  template <class... Parts>
  void say(const Parts&... parts) const {
    if (options.progress) options.progress(concat(parts...));
  }

 private:
  mutable std::vector<data::Fold> folds_;

  Index sample_size() const {
    constexpr Index kMaxRows = 60'000, kMaxCells = 8'000'000, kRowsPerCenter = 8;
    const Index affordable = std::min(kMaxRows, kMaxCells / (all.n_features() + all.n_outputs()) + 1000);
    return std::max(affordable, kRowsPerCenter * std::min(size.value_or(0), all.size()));
  }
};

}  // namespace rbfnet::train
