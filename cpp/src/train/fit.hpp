// Fits a network: a hidden layer, then the output weights on all rows.
#pragma once

#include "model/model.hpp"
#include "train/report.hpp"
#include "train/samples.hpp"

namespace rbfnet {

struct Fit {
  Model model;
  Report report;
};

Fit fit(const Samples& samples, const FitOptions& options, Executor& executor);

}  // namespace rbfnet
