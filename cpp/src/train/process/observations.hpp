// Rows as a Gaussian process takes them: standardised targets, pooled where they share a place.
#pragma once

#include "data/scaling.hpp"
#include "model/process.hpp"

namespace rbfnet::train {

struct Observations {
  // Without `with_groups`, the samples' groups are ignored.
  Observations(const data::Samples& samples, const data::TargetScaling& targets, bool with_groups);

  Matrix<double> X, Y;
  std::vector<double> noise_shares;  // the mean weight of a row, over that of each place
  std::vector<Index> groups;
  // Of each output about its places' means, which measures the noise alone. A row's exact copy is no repeat.
  std::vector<double> scatter;
  Index n_repeats = 0;

  Index size() const { return X.rows(); }
  // Keeps up to `most` outputs, evenly spread, and none that is constant unless all are.
  void thin_outputs(Index most);
};

// Each output's best nugget, with its weights and its variance.
struct Conditioned {
  Conditioned(const Observations& observations, std::span<const linalg::Cholesky> factors,
              std::span<const double> nuggets, Executor& executor);

  Matrix<double> weights;  // K⁻¹Y
  std::vector<Index> nugget_of;
  std::vector<double> variances;  // of the first component, at their most likely
  double cost = 0;                // −log of the marginal likelihood, up to a constant
};

}  // namespace rbfnet::train
