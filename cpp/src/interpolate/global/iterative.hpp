// The interpolation system of all the points, solved by preconditioned conjugate gradients.
#pragma once

#include "interpolate/global/preconditioner.hpp"
#include "multipole/fast_sum.hpp"

namespace rbfnet::interpolate {

using Progress = void (*)(std::string_view line);

// Of a tolerance, the share that a fast sum may use up. The check of a solution takes one such share, its
// evaluation another, and the residual the rest.
inline constexpr double kSumShare = 0.15;

struct Goal {
  double tolerance;
  double enough;  // a miss above it makes the whole solution useless, so the remaining outputs are spared
  Index most_iterations;
};

class IterativeSolver {
 public:
  // The spline must be definite. Products are direct sums without `fast`.
  IterativeSolver(SharedSites sites, const Spline& spline, std::shared_ptr<const multipole::FastSum> fast,
                  Executor& executor);

  static double bytes(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs);

  // Stops at the goal, or when it gains no more. The miss is that of a fresh product,
  // with room for the errors of that and of an evaluation.
  Solution solve(const Matrix<double>& values, const Goal& goal, Progress progress, Executor& executor) const;

 private:
  // From here on a matrix has a row for each output, in the order of `rows_`.
  class Iteration;

  Matrix<double> multiply(const Matrix<double>& weights, std::span<const double> tolerances,
                          Executor& executor) const;
  Matrix<double> precondition(const Matrix<double>& residuals, Executor& executor) const;
  // Takes the polynomials out, and returns what they were in the orthonormal basis.
  Matrix<double> project(Matrix<double>& vectors) const;
  void make_preconditioner(std::vector<Index> positions, Executor& executor);
  void constrain_further(Index first, Executor& executor);

  SharedSites sites_;
  Spline spline_;
  std::shared_ptr<const multipole::FastSum> fast_;
  std::vector<Index> rows_;
  std::vector<double> smoothing_;
  PolynomialBasis basis_;
  std::optional<Preconditioner> preconditioner_;
  // The preconditioner M knows only the polynomials that the kernel needs. For the others, it becomes M −
  // VᵀV.
  Matrix<double> correction_;  // V
};

}  // namespace rbfnet::interpolate
