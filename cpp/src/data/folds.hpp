// Rows held out to judge a choice, and the judgement.
#pragma once

#include <limits>
#include <vector>

#include "data/samples.hpp"

namespace rbfnet::data {

struct Fold {
  Samples training, validation;
};

// The shuffled groups are dealt into parts, with classes evenly, and each fold holds out another part. A
// class's only group always trains, and has to validate itself.
std::vector<Fold> make_folds(const Samples& samples, Index n_parts, Index n_folds, Random random);

// The weighted loss of every validation row, fold after fold.
struct Losses {
  std::vector<double> rows;

  double mean() const;
  // Whether these are lower than `others` by more than `margin` standard errors of the rows' differences.
  bool beat(const Losses& others, double margin = 0) const;
};

}  // namespace rbfnet::data
