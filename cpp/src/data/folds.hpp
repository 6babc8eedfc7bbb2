// Rows held out to judge a choice, and the judgement.
#pragma once

#include <limits>
#include <vector>

#include "data/samples.hpp"

namespace rbfnet::data {

struct Fold {
  Samples training, validation;
};

// Disjoint sixths of the shuffled groups, with classes dealt evenly: all six on few rows, down to one on
// many. A class's only group always trains, and has to validate itself.
std::vector<Fold> make_folds(const Samples& samples, Random random);

// The weighted loss of every validation row, fold after fold.
struct Losses {
  std::vector<double> rows;

  double mean() const;
  // Whether these are lower than `others` by more than `margin` standard errors of the rows' differences.
  bool beat(const Losses& others, double margin = 0) const;
};

}  // namespace rbfnet::data
