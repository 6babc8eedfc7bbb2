// Fits a network: a hidden layer, then the output weights on all rows.
#pragma once

#include <optional>

#include "data/samples.hpp"
#include "lstsq/row_summary.hpp"
#include "model/model.hpp"
#include "model/uncertainty.hpp"
#include "train/options.hpp"
#include "train/readout/readout.hpp"
#include "train/report.hpp"

namespace rbfnet::train {

// A least-squares problem's sums over the rows, to which more rows can be added.
struct ReadoutSums {
  Regressors regressors;
  lstsq::RowSummary summary;
  double ridge;
};

struct Fit {
  model::Model model;  // for classes, its outputs are calibrated log odds
  Report report;
  std::optional<model::Uncertainty> uncertainty{};  // for regression
  std::optional<ReadoutSums> sums{};                // likewise
  double weight_unit = 1;  // the sums and their ridge count sample weights in multiples of it
};

Fit fit(const data::Samples& samples, const FitOptions& options, Executor& executor);

}  // namespace rbfnet::train
