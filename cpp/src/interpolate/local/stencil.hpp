// A local interpolant at a query is a weighted sum of its neighbours' values. Solving for those weights,
// rather than for the spline's coefficients, costs the same for any number of value columns.
#pragma once

#include <optional>

#include "interpolate/monomials.hpp"
#include "interpolate/problem.hpp"
#include "interpolate/sites.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/lu.hpp"

namespace rbfnet::interpolate {

struct Stencil {
  std::span<const double> query;
  std::span<const neighbors::Neighbor> neighbors;  // in any order
  View<double> weights;  // a row for the value and then, if wanted, one for its derivative by each feature
  bool is_whole;         // false if monomials that the neighbours cannot tell apart were left out
  bool is_solved;        // otherwise the weights mean nothing
};

// One thread's workspace, for a query in each lane.
class StencilBatch {
 public:
  // `blend` stands for the values, on a scale of 1. A system that cannot meet it counts as unsolved.
  StencilBatch(const Sites& sites, std::span<const double> blend, const Spline& spline, Index size,
               bool has_gradients);

  static Index lanes() { return kernels<double>().lanes; }
  static double bytes(Index size, double n_terms, Index n_features);

  // To be filled for the first `count` lanes before `solve`.
  std::span<double> query(Index lane) { return queries_.row(lane); }
  std::span<neighbors::Neighbor> neighbors(Index lane) { return neighbors_.row(lane); }

  void solve(Index count, Executor& executor);
  Stencil stencil(Index lane);

 private:
  // Beyond this size a panel of matrices outgrows the caches, and each is solved on its own.
  static constexpr Index kMostInLanes = 256;

  SaddleSystems systems();
  void gather(Index lane);
  void apply_kernel(double* arguments, Index count, double* slopes) const;
  void form_sides();
  void form_matrices();
  Matrix<double> whole_matrix(Index lane) const;
  bool has_lopsided_smoothing(Index lane) const;
  bool meets_values(const Matrix<double>& matrix, Index lane, Executor& executor) const;
  bool solve_alone(Index lane, Executor& executor);
  double smoothing(Index lane, Index i) const {
    return spline_.smoothing * sites_.shares[neighbors_(lane, i).index];
  }

  const Sites& sites_;
  std::span<const double> blend_;
  Spline spline_;
  Monomials monomials_;
  Index size_, n_features_, n_sides_;
  double factor_;  // from a squared distance to the basis's argument
  Matrix<double> queries_;
  Matrix<neighbors::Neighbor> neighbors_;
  Matrix<double> work_;  // a point, its monomials, and their derivatives
  // Panels. The points are the neighbours and then the query, as offsets from the first neighbour.
  Matrix<double> points_, matrix_, terms_, sides_, weights_, scratch_;
  double least_shares_[kMaxLanes] = {}, is_whole_[kMaxLanes], is_solved_[kMaxLanes];
  std::optional<linalg::Lu> lu_;  // the last, which the next query may share; empty if it failed
  std::vector<neighbors::Neighbor> lu_neighbors_;
};

}  // namespace rbfnet::interpolate
