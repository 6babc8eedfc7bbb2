// What every candidate of a fit starts from: a sample of the rows that fits in memory, its scaling, and
// folds.
#pragma once

#include "data/folds.hpp"
#include "data/samples.hpp"
#include "data/scaling.hpp"
#include "runtime/errors.hpp"
#include "train/encoder/warps.hpp"
#include "train/loss/loss.hpp"
#include "train/options.hpp"

namespace rbfnet::train {

struct Study {
  // `rows` are not encoded. `encoder` may be null, and has no warps.
  Study(const data::Samples& rows, data::Encoder::Pointer encoder, const FitOptions& options,
        const Loss& loss, std::optional<Index> size, Executor& executor);
  // The same rows and folds in other coordinates.
  Study(const Study& other, data::Encoder::Pointer encoder, const FitOptions& options);

  data::Encoder::Pointer encoder;
  data::Samples all;
  const FitOptions& options;
  const Loss& loss;
  std::optional<Index> size;  // of the network, unless that is to be chosen
  Executor& executor;
  Random random;
  data::Samples sample;  // its groups are the caller's, or else any clumps of nearly equal rows
  Matrix<double> X;      // the sample's features
  data::Scaling scaling;
  data::TargetScaling targets;
  Warps warps;          // those that are worth trying, if any
  Index n_places;       // the sample's rows, with each clump counted once
  Index n_coordinates;  // of the final model, even where only some are studied

  const std::vector<data::Fold>& folds() const { return folds_; }
  // A copy that says nothing, with other folds of its rows.
  Study with_folds(const std::vector<data::Fold>& folds) const;
  std::vector<data::Fold> make_folds(const data::Samples& rows, Random random) const;
  // Whether least-squares predictions of the targets can stand in for a fit to the loss.
  bool admits_least_squares() const { return loss.is_quadratic() || all.has_labels(); }
  // Whether leaving out one row at a time would flatter a fit.
  bool needs_folds() const { return sample.has_groups() || options.eval_set; }

  template <class... Parts>
  void say(const Parts&... parts) const {
    // The number of trials is not known ahead, so each line takes a part of what is left.
    if (options.progress && done_) options.progress(*done_ += (1 - *done_) / 12, concat(parts...));
  }

 private:
  Index sample_size() const;

  std::vector<data::Fold> folds_;
  std::shared_ptr<double> done_ = std::make_shared<double>(0);
};

}  // namespace rbfnet::train
