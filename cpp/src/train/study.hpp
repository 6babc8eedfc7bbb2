// What every choice of a hidden layer starts from: a sample of the rows that fits in memory, and its scaling.
#pragma once

#include "runtime/errors.hpp"
#include "train/options.hpp"
#include "train/samples.hpp"
#include "train/scaling.hpp"

namespace rbfnet {

struct Study {
  Study(const Samples& all, const FitOptions& options, Executor& executor)
      : all(all), options(options), executor(executor), random(options.seed),
        sample(all.subsample(sample_size(all, options), random)), X(sample.features()), scaling(X) {}

  const Samples& all;
  const FitOptions& options;
  Executor& executor;
  Random random;
  Samples sample;
  Matrix<double> X;  // the sample's features
  Scaling scaling;

  template <class... Parts>
  void say(const Parts&... parts) const {
    if (options.progress) options.progress(concat(parts...));
  }

 private:
  static Index sample_size(const Samples& all, const FitOptions& options) {
    constexpr Index kMaxRows = 120'000, kMaxCells = 12'000'000, kRowsPerCenter = 8;
    const Index n_centers = options.dictated_size(all.size(), all.n_features()).value_or(options.n_centers.value_or(0));
    return std::max(std::min(kMaxRows, kMaxCells / all.n_features() + 1), kRowsPerCenter * std::min(n_centers, all.size()));
  }
};

}  // namespace rbfnet
