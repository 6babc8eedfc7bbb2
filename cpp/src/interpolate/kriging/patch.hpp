// The interpolation system of a few sites, read as a Gaussian process and factorised.
//
// A few sites, the *anchors*, determine the polynomials. Every other site less its polynomial prediction from
// them is an increment with a proper covariance, even if the kernel is only conditionally definite, and that
// covariance has a Cholesky factor UᵀU. Its pivots are conditional deviations, and the columns of U⁻¹ are
// cardinal functions.
#pragma once

#include <optional>

#include "interpolate/polynomials.hpp"
#include "interpolate/problem.hpp"
#include "linalg/cholesky.hpp"

namespace rbfnet::interpolate {

// What all patches of one spline share.
struct Process {
  // The polynomials are those of `basis` up to `degree`.
  Process(const Sites& sites, const Spline& spline, const PolynomialBasis& basis, int degree);

  const Sites& sites;
  Spline spline;
  double nugget = 0;  // added to every site's smoothing
  Monomials monomials;
  std::vector<Index> terms;    // the monomials that the sites tell apart
  std::vector<Index> anchors;  // sites that determine them well, for patches whose own do not
};

class Patch {
 public:
  // The last `n_members` rows are conditioned on the others, and are never anchors. The process's anchors
  // join the others if need be.
  Patch(const Process& process, std::vector<Index> rows, Index n_members, Executor& executor);

  // The anchors first, and the members last.
  std::span<const Index> rows() const { return rows_; }
  Index n_anchors() const { return lagrange_.rows(); }
  Index n_increments() const { return std::ssize(rows_) - n_anchors(); }
  // Each anchor's share in the prediction of each other site.
  View<const double> lagrange() const { return lagrange_.view().col_range(0, n_increments()); }

  // The last columns of U⁻¹, as rows of `out`: the weights on the increments of each member's innovation.
  // Returns the factor that they lack, which keeps them within float32's range.
  double write_innovations(View<float> out) const;
  // Of a site's value given those before it, with its smoothing. Sites are counted back from the last.
  double variance(Index from_last = 0) const;

  // For up to one panel of queries, the variance of the prediction's error, and unless `weights` has no data,
  // a row of weights on the sites.
  void krige(View<const double> queries, std::span<double> variances, View<double> weights) const;

 private:
  bool choose_anchors(Index n_members, double least_pivot);
  void factorize(Executor& executor);
  // out ← K between some of the sites and a panel of points.
  void write_kernel(Range sites, const double* panel, double* out) const;
  // out ← W of a panel of points, given their Λ.
  void write_halves(const double* panel, View<const double> lagrange, double* out) const;
  double smoothing(Index i) const {
    return process_.spline.smoothing * process_.sites.shares[rows_[i]] + process_.nugget;
  }

  const Process& process_;
  std::vector<Index> rows_;
  Matrix<double> points_;
  Index origin_;               // the site that monomials are taken about
  Matrix<double> cardinals_;   // from those to the anchors' Lagrange polynomials
  Matrix<double> lagrange_;    // Λ, in whole panels
  Matrix<double> half_among_;  // A/2, where A is the system among the anchors
  // [Λ; W; Λ] with W = K(anchors, others) − AΛ/2, so that the covariance is K − ΛᵀW − WᵀΛ.
  Matrix<double> update_;
  std::optional<linalg::Cholesky> cholesky_;
};

}  // namespace rbfnet::interpolate
