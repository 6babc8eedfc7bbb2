// The effect of one column under a normal prior, whose variance has the greatest marginal likelihood.
#pragma once

#include "train/encoder/column.hpp"

namespace rbfnet::train {

// Weighted least squares for a value at each entry. Rows between two knots make it tridiagonal.
struct EntrySums {
  explicit EntrySums(Index n_entries) : diagonal(n_entries), upper(n_entries), moments(n_entries) {}

  std::vector<double> diagonal, upper, moments;

  // `moment` is the row's weight times its target.
  void add(const BinnedColumn& column, Index row, double weight, double moment) {
    const Index low = column.entries[row];
    const double high = column.shares.empty() ? 0 : column.shares[row];
    diagonal[low] += weight * (1 - high) * (1 - high);
    moments[low] += moment * (1 - high);
    if (high == 0) return;
    diagonal[low + 1] += weight * high * high;
    upper[low] += weight * high * (1 - high);
    moments[low + 1] += moment * high;
  }
  void add(const EntrySums& other, double factor);
  // Takes the targets less these values.
  void subtract_fit(std::span<const double> values);
};

// An effect is the sum of parts with these priors: a straight line, a random walk over the knots, and
// independent entries. The last serves levels, missing cells, and values that act unlike their neighbours.
enum class Part { line, walk, entries };

class Smoother {
 public:
  Smoother(const BinnedColumn& column, Part part);

  // `noise` is the variance of a row of weight 1. The part vanishes if no variance is likelier than none.
  void choose_variance(const EntrySums& sums, double noise);
  std::vector<double> solve(const EntrySums& sums) const;
  double degrees_of_freedom(const EntrySums& sums) const;

 private:
  struct Solution {
    std::vector<double> values;
    double log_determinant;  // of the posterior's precision, over the prior's
  };
  Solution solve(const EntrySums& sums, double ridge) const;

  Part part_;
  // The prior's precision over the entries that it covers, or for a line their positions.
  std::vector<double> diagonal_, upper_;
  std::optional<double> ridge_;  // the noise over the prior's variance
};

}  // namespace rbfnet::train
