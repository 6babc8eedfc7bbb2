// Hidden layers found without gradients: training variants 1 and 2. Their metric is not yet `express`ed.
#pragma once

#include <limits>

#include "train/study.hpp"

namespace rbfnet::train {

class Organizer {
 public:
  // `form` is the covariance to estimate.
  Organizer(Study& study, Covariance form);

  // Centres by the options' rule, and widths by theirs; an automatic width has the least leave-one-out error.
  model::Units organize(Index size) const { return organize(size, nullptr).units; }

  // The same, grown for as long as each doubling cuts that error by `needed_gain` and by more than its noise.
  model::Units organize_any_size(double needed_gain) const;

  // A start for gradient training, in which an automatic width is the distance to the nearest centres.
  model::Units initial_units(Index size) const;

 private:
  struct Candidate {
    model::Units units;
    double error = std::numeric_limits<double>::infinity();  // leave-one-out, squared, where it was needed
    int step = 0;                                            // the width, in half octaves above the spacing
  };

  Candidate organize(Index size, const Candidate* smaller) const;
  model::Units place(Index size, Index n_iterations) const;
  Candidate with_widths(const model::Units& units, const Candidate* smaller) const;
  Candidate search_width(const model::Units& units, const Candidate* smaller) const;
  double error_of(const model::Units& units) const;

  Study& study_;
  const FitOptions& options_;
  Covariance form_;
  model::Units shared_;
  data::Samples scored_;
  std::vector<data::Fold> folds_;  // of those, where leaving out single rows will not do
  Matrix<double> coordinates_;     // of the study's rows in the shared metric
};

}  // namespace rbfnet::train
