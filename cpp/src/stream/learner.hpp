// The output weights of a fixed hidden layer, for rows that come in batches. Each loss has its own learner.
#pragma once

#include <memory>

#include "data/scaling.hpp"
#include "lstsq/row_summary.hpp"
#include "train/readout/readout.hpp"
#include "train/report.hpp"

namespace rbfnet::stream {

// Sufficient statistics of some rows. For classes, they are those of the log loss's quadratic expansion.
struct Statistics {
  lstsq::RowSummary summary;
  data::TargetBounds bounds;

  void merge(const Statistics& other, Executor& executor);
};

struct Settings {
  int degree;
  double ridge;        // in weight units
  bool revises_ridge;  // whether it was automatic
  std::optional<Index> n_classes{};
  double weight_unit = 1;  // sample weights are divided by it
};

// What all the states of one stream have in common.
struct Problem {
  model::Units units;
  train::Regressors regressors;
  Settings settings;
  data::Encoder::Pointer encoder;

  Index n_features() const { return encoder ? encoder->n_columns() : units.n_features(); }
  data::Nan nan() const { return encoder ? data::Nan::missing : data::Nan::error; }
  // Encoded, and in weight units.
  data::Samples prepare(const data::Samples& samples) const;
  Statistics no_rows(bool with_r_factor = false) const;
};

struct Solution {
  model::Model model;
  train::Report report;
  std::vector<double> errors{};  // least squares: each output's expected squared error, if known
};

// It is immutable, so a batch that fails changes nothing.
class Learner : public std::enable_shared_from_this<Learner> {
 public:
  using Pointer = std::shared_ptr<const Learner>;

  Learner(std::shared_ptr<const Problem> problem, Statistics total)
      : problem_(std::move(problem)), total_(std::move(total)) {}
  virtual ~Learner() = default;

  const Problem& problem() const { return *problem_; }
  const Statistics& total() const { return total_; }

  // The coefficients about which `total` is expanded, if it is an expansion.
  virtual Matrix<double> center() const { return {}; }
  virtual Index batch_size() const = 0;  // the rows that make `with_rows` efficient
  virtual Pointer with_rows(const data::Samples& samples, Executor& executor) const = 0;
  // For workers: each summarises its own rows, and the merged results come back through `with_statistics`.
  virtual Statistics summarize(const data::Samples& samples, Executor& executor) const = 0;
  virtual Pointer with_statistics(Statistics added, Executor& executor) const = 0;
  // Also gives the learner to go on from.
  virtual std::pair<Solution, Pointer> solve(Executor& executor) const = 0;

 protected:
  std::shared_ptr<const Problem> problem_;
  Statistics total_;
};

}  // namespace rbfnet::stream
