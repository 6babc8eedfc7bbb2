// Wide data in which only a few features matter. Finding them one at a time takes far fewer rows than
// learning a metric over all of them; validation decides whether anything was lost.
#pragma once

#include "train/layer_choice.hpp"

namespace rbfnet::train {

// The features on which the targets clearly depend, each taken alone, if those are a small share. Else none.
std::vector<Index> screen_features(const Study& study);

// A study of the same rows with only some features.
class NarrowStudy {
 public:
  NarrowStudy(const Study& wide, std::vector<Index> features);

  Study& study() { return study_; }
  // The same units over all features, ignoring those left out.
  model::Units widen(model::Units units) const;

 private:
  const Study& wide_;
  std::vector<Index> features_;

  FitOptions options_;
  Study study_;
};

}  // namespace rbfnet::train
