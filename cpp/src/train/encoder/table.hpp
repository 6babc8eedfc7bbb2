// Coordinates for a table with categories or missing cells. docs/tables.md describes them.
#pragma once

#include "train/options.hpp"

namespace rbfnet::train {

class Loss;

struct TableCoordinates {
  data::Encoder::Pointer encoder;  // without warps
  Matrix<double> values;           // of each sample, cross-fitted
  bool has_scores;                 // whether the last are an additive model's outputs
};

TableCoordinates learn_coordinates(const data::Samples& samples, const FitOptions& options, const Loss& loss,
                                   Executor& executor);

}  // namespace rbfnet::train
