// Where the units of a Kohonen map lie on the plane, and their Gaussian neighbourhoods.
#pragma once

#include <array>
#include <string_view>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::kohonen {

enum class Tiling { rectangular, hexagonal };
inline constexpr std::string_view kTilingNames[] = {"rectangular", "hexagonal"};

// Unit (i, j) is number i · cols + j, and adjacent units are 1 apart. Units occupy cells of a rectangular
// grid, on which a Gaussian is separable: all of its cells, or for hexagons alternate cells of one with
// half-steps.
class Lattice {
 public:
  using Pair = std::array<Index, 2>;

  Lattice(Pair shape, Tiling tiling);

  Pair shape() const { return shape_; }
  Tiling tiling() const { return tiling_; }
  Index size() const { return shape_[0] * shape_[1]; }

  Index n_cells(int axis) const { return axis == 0 && is_hexagonal() ? 2 * shape_[0] : shape_[axis]; }
  double cell_size(int axis) const;
  Pair cell(Index i, Index j) const { return {is_hexagonal() ? 2 * i + (shape_[1] - 1 - j) % 2 : i, j}; }
  Pair cell(Index unit) const { return cell(unit / shape_[1], unit % shape_[1]); }

  Matrix<double> positions() const;  // units × 2

  // True of the 8 units around a square, and the 6 around a hexagon.
  bool are_adjacent(Index a, Index b) const;
  std::vector<Index> adjacent_to(Index unit) const;

 private:
  bool is_hexagonal() const { return tiling_ == Tiling::hexagonal; }

  Pair shape_;
  Tiling tiling_;
};

// exp(−distance² / 2 radius²) along one axis of the grid, cut off where it falls below `least`.
class Neighborhood {
 public:
  Neighborhood(const Lattice& lattice, int axis, double radius, double least);

  Index support() const { return support_; }  // the last step at which it is not 0
  // Its value that many cells from its peak, in either direction, followed by those of later steps.
  const double& operator[](Index step) const { return values_[values_.size() / 2 + step]; }

 private:
  std::vector<double> values_;
  Index support_ = 0;
};

// The mean and the number of the rows in each unit's Voronoi cell.
struct VoronoiMeans {
  Matrix<double> means;  // arbitrary where the count is 0
  std::vector<double> counts;
};

// The batch rule, a Nadaraya-Watson smoother on the lattice: each unit moves to the mean of all rows,
// weighted by its nearness to their winners. A unit stays put if all those weights underflow.
void move_to_neighborhood_means(const Lattice& lattice, double radius, const VoronoiMeans& voronoi,
                                Matrix<double>& weights, Executor& executor);

}  // namespace rbfnet::kohonen
