// Identifies an RMLP from records, choosing what was left open by free-run validation.
#pragma once

#include <optional>

#include "networks/rmlp/model.hpp"

namespace rbfnet::rmlp {

struct Options {
  Lags lags;
  std::vector<Index> hidden;
  bool is_logistic;
  std::optional<double> weight_decay;
  std::optional<Index> horizon;
  Index n_restarts, max_iter;
  std::uint64_t seed;
  std::function<void(std::string_view)> progress;  // called on the caller's thread, if set
};

// Errors are root mean squares of free runs, for each output, in its units.
struct Report {
  std::optional<double> weight_decay;  // none if the linear model was kept
  Index horizon, warm_up, n_iter;
  std::vector<double> training_error, validation_error, linear_validation_error;
  double spectral_radius;
};

struct Fit {
  Model model;
  Report report;
};

// Each record must be longer than a history, and together they must have two rows to predict.
Fit fit(std::span<const Record> records, const Options& options, Executor& executor);

}  // namespace rbfnet::rmlp
