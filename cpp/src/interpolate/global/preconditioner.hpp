// A sparse factor of the system's inverse (Vecchia, 1988; Faul, Goodsell and Powell, 2005).
//
// With the sites in order from coarse to fine, the inverse is Σ zzᵀ over each site's cardinal function z on
// all earlier sites. Here z is taken on a few of them. Consecutive sites pool their neighbours and share one
// factorisation, as in the supernodes of Schäfer, Katzfuss and Owhadi (2021). Every z is orthogonal to the
// polynomials, so conjugate gradients can ignore that constraint.
#pragma once

#include "interpolate/kriging/hierarchy.hpp"
#include "interpolate/kriging/patch.hpp"

namespace rbfnet::interpolate {

class Preconditioner {
 public:
  // `positions` tells where each site is in the vectors that `apply` takes.
  Preconditioner(const Process& process, std::span<const Index> positions, Executor& executor);

  // For the memory check.
  static double bytes_per_site(Index n_axes, double n_terms);

  // The rows of the sites that the earlier ones determine to within the process's nugget.
  std::vector<Index> redundant() const;
  // About rᵀMr for noise r of unit variance, leaving aside the few sites that nearly coincide.
  double noise_energy() const { return noise_energy_; }

  // Each row is one vector.
  Matrix<double> apply(const Matrix<double>& residuals, Executor& executor) const;

 private:
  struct Group {
    std::int32_t n_anchors, n_increments, n_members;
    double scale;  // of its part of the sum
  };
  // Consecutive groups, with their arrays end to end.
  struct Block {
    std::vector<Group> groups;
    std::vector<std::int32_t> positions;
    std::vector<double> lagrange;
    Buffer<float> innovations;
    std::vector<Index> redundant;

    void append(const Patch& patch, Index n_members, std::span<const Index> positions);
    // out ← each group's part, for its own sites.
    void apply(const double* residual, double* out) const;
  };

  std::vector<Block> blocks_;
  double noise_energy_;
};

}  // namespace rbfnet::interpolate
