// Output weights for rows that come block by block, or from many workers, under a hidden layer that stays.
#pragma once

#include <memory>

#include "data/scaling.hpp"
#include "lstsq/row_summary.hpp"
#include "train/readout/readout.hpp"
#include "train/report.hpp"

namespace rbfnet::stream {

// What some rows leave behind. For classes, the summary is of the log loss's quadratic model.
struct Tally {
  lstsq::RowSummary summary;
  data::TargetBounds bounds;

  void merge(const Tally& other, Executor& executor);
};

struct StreamSettings {
  int degree;
  double ridge;        // in weight units
  bool revises_ridge;  // whether it was automatic
  std::optional<Index> n_classes{};
  double weight_unit = 1;  // sample weights are divided by it
};

// The rows that a stream's conditioning is judged for, until more have come.
inline constexpr Index kLongStream = 100'000;

struct StreamSolution;

// It is immutable and cheap to copy, so a block that fails changes nothing.
class Stream {
 public:
  // A regression's rows so far are in `tally`. For classes, that is centred on the weights in `readout`.
  Stream(const model::Model& model, const StreamSettings& settings, train::Regressors regressors,
         Tally tally);
  // From the parts that a file holds.
  Stream(const model::Model& model, const StreamSettings& settings, std::vector<double> target_origin,
         Tally tally, Executor& executor);
  // For a classifier that was fitted on `total_weight` of rows like `sample`.
  static Stream of_classifier(const model::Model& model, const StreamSettings& settings,
                              const data::Samples& sample, double total_weight, Executor& executor);

  const StreamSettings& settings() const { return settings_; }
  const std::vector<double>& target_origin() const { return layer_->regressors.target_origin(); }
  const Tally& total() const { return *total_; }  // without the rows that still wait
  bool has_root() const { return !total_->summary.root.empty(); }

  // Few rows wait for more, since sums are fast only over many.
  Stream with_rows(const data::Samples& samples, Executor& executor) const;
  Stream flushed(Executor& executor) const;

  // For workers: each tallies its own rows, and the merged tallies come back through `with_tally`.
  Tally tally(const data::Samples& samples, Executor& executor) const;
  Stream with_tally(Tally tally, Executor& executor) const;
  // Whether `n_rows` such rows would be too ill-conditioned for the normal equations alone.
  bool needs_root(Index n_rows, Executor& executor) const;
  // The same hidden layer, on no rows yet: for the same regression, or for classes.
  Stream emptied(bool with_root) const;
  Stream emptied_for_classes(Index n_classes, Executor& executor) const;

  // On the rows that no longer wait.
  StreamSolution solve(Executor& executor) const;

 private:
  struct HiddenLayer {
    model::Units units;
    train::Regressors regressors;
  };
  // A list, newest first.
  struct Waiting {
    std::shared_ptr<const Waiting> earlier;
    Matrix<double> rows;  // the features, the targets or the label, and the weight
    Index n_rows_in_all, n_blocks;
  };

  bool is_regression() const { return !settings_.n_classes; }
  Index chunk_size() const;
  std::vector<Index> chunk(Index index, Index n_rows) const;
  data::Samples in_weight_units(const data::Samples& samples) const;
  Matrix<double> store(const data::Samples& samples, Executor& executor) const;
  void require_summable(const data::Samples& samples, const Matrix<double>& rows, Executor& executor) const;
  Stream absorbing(const data::Samples& samples, Executor& executor) const;
  Stream learning(const data::Samples& chunk, Executor& executor) const;
  static Stream blank(const model::Model&, const StreamSettings&, data::TargetBounds, Executor&);

  std::shared_ptr<const HiddenLayer> layer_;
  StreamSettings settings_;
  std::shared_ptr<const Tally> total_;
  std::shared_ptr<const Matrix<double>> center_;  // classes: the coefficients that `total_` expands about
  std::shared_ptr<const Waiting> waiting_;
};

struct StreamSolution {
  model::Model model;
  train::Report report;
  std::vector<double> errors;  // regression: each output's expected squared error, if known
  Stream stream;               // to go on from
};

}  // namespace rbfnet::stream
