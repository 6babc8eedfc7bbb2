// F, which takes a row's partial coefficient PN to its full one KN in a term of an FTF network.
#pragma once

#include <span>

#include "networks/ftf/runs.hpp"

namespace rbfnet::ftf {

// Outside the range of PN that it was fitted on, a curve goes on with slope 1.
class Curve {
 public:
  // Both fits replace each PN by F(PN).
  //
  // F(s) = s + s(s − 1)·q(s) by least squares, at the highest degree up to `degree` that the points
  // determine.
  static Curve fit_polynomial(std::span<double> partial, std::span<const double> full, Index degree,
                              RowRuns& runs);
  // Straight lines through the points. Those with the same PN share their mean KN.
  static Curve fit_table(std::span<double> partial, std::span<const double> full, Executor& executor);

  // A polynomial is one column: the ends of the range, then coefficients c, for s + t(t − 1/m) Σ cⱼtʲ with t
  // = s/m and m the range's largest magnitude. A table is two: PN, which ascends, and KN.
  explicit Curve(Matrix<double> numbers);

  const Matrix<double>& numbers() const { return numbers_; }
  bool is_table() const { return numbers_.cols() == 2; }

  // values ⟵ F(values)
  void apply(double* values, Index count) const;
  // Sets the flags of values more than half the range outside it.
  void flag_foreign(const double* values, Index count, bool* flags) const;

 private:
  void apply_polynomial(double* values, Index count) const;
  void apply_table(double* values, Index count) const;

  Matrix<double> numbers_;
  double low_, high_;
  std::vector<Index> starts_;  // a table's first point in each of as many equal bins as it has points
};

}  // namespace rbfnet::ftf
