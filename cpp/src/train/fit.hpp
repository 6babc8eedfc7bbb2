// Fits a network: a hidden layer, then the output weights on all rows.
#pragma once

#include <optional>

#include "model/model.hpp"
#include "model/uncertainty.hpp"
#include "train/options.hpp"
#include "train/report.hpp"
#include "train/samples.hpp"
#include "train/stream.hpp"

namespace rbfnet {

struct Fit {
  Model model;  // for classes, its outputs are calibrated log odds
  Report report;
  std::optional<Uncertainty> uncertainty{};  // for regression
  std::optional<Stream> stream{};            // to add rows to
};

Fit fit(const Samples& samples, const FitOptions& options, Executor& executor);

}  // namespace rbfnet
