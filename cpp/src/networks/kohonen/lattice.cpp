#include "networks/kohonen/lattice.hpp"

#include <cmath>
#include <numbers>

#include "linalg/panels.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::kohonen {
namespace {

// The cut-off of a neighbourhood is below the rounding of any total weight that moves a unit.
constexpr double kLeastFactor = 1e-130, kLeastTotal = 1e-100;

// `depth` numbers for each cell of the grid. Cells at the same place along `axis` share a row.
class Field {
 public:
  Field(const Lattice& lattice, int axis, Index depth)
      : axis_(axis),
        depth_(depth),
        values_(lattice.n_cells(axis), round_up(lattice.n_cells(1 - axis) * depth, kernels<double>().lanes)) {
  }

  double* operator[](Lattice::Pair cell) { return &values_(cell[axis_], cell[1 - axis_] * depth_); }

  // Convolves along the axis, as a product with a banded Toeplitz matrix.
  void blur(const Neighborhood& neighborhood, Executor& executor) {
    const Kernels<double>& kernel = kernels<double>();
    const Index length = values_.rows(), stride = values_.cols(), n_strips = stride / kernel.lanes;
    const Index band = std::min(length, 2 * neighborhood.support() + kMaxLanes);
    Matrix<double> blurred(length, stride);
    executor.for_each_range(
        ceil_div(length, kMaxLanes) * n_strips, 2.0 * std::min(length, kMaxLanes) * band * kernel.lanes,
        [&](Index first, Index count) {
          for (Index tile = first; tile < first + count; ++tile) {
            const Range to = Range{0, length}.piece(tile / n_strips, kMaxLanes);
            const Range from{std::max<Index>(0, to.begin - neighborhood.support()),
                             std::min(length, to.end + neighborhood.support())};
            const Index col = tile % n_strips * kernel.lanes;
            kernel.product({&neighborhood[from.begin - to.begin], to.size(), from.size(), -1, 1},
                           &values_(from.begin, col), stride, &blurred(to.begin, col), stride,
                           Update::assign);
          }
        });
    values_ = std::move(blurred);
  }

 private:
  int axis_;
  Index depth_;
  Matrix<double> values_;
};

}  // namespace

Lattice::Lattice(Pair shape, Tiling tiling) : shape_(shape), tiling_(tiling) {
  require(shape[0] > 0 && shape[1] > 0 && shape[0] <= INT32_MAX / shape[1], "shape must give between 1 and ",
          INT32_MAX, " units, but is (", shape[0], ", ", shape[1], ")");
}

double Lattice::cell_size(int axis) const {
  return !is_hexagonal() ? 1 : axis == 0 ? 0.5 : std::numbers::sqrt3 / 2;
}

Matrix<double> Lattice::positions() const {
  Matrix<double> positions(size(), 2);
  for (Index unit = 0; unit < size(); ++unit) {
    positions(unit, 0) = (cell(unit)[0] - is_hexagonal()) * cell_size(0);
    positions(unit, 1) = cell(unit)[1] * cell_size(1);
  }
  return positions;
}

// The diagonal of a square is √2, and the second ring of hexagons begins at √3.
bool Lattice::are_adjacent(Index a, Index b) const {
  const double x = (cell(a)[0] - cell(b)[0]) * cell_size(0), y = (cell(a)[1] - cell(b)[1]) * cell_size(1);
  return a != b && x * x + y * y < 2.5;
}

std::vector<Index> Lattice::adjacent_to(Index unit) const {
  const Index row = unit / shape_[1], col = unit % shape_[1];
  std::vector<Index> found;
  for (Index i = std::max<Index>(row - 1, 0); i < std::min(row + 2, shape_[0]); ++i)
    for (Index j = std::max<Index>(col - 1, 0); j < std::min(col + 2, shape_[1]); ++j)
      if (are_adjacent(unit, i * shape_[1] + j)) found.push_back(i * shape_[1] + j);
  return found;
}

Neighborhood::Neighborhood(const Lattice& lattice, int axis, double radius, double least)
    : values_(2 * lattice.n_cells(axis) - 1) {
  const Index peak = lattice.n_cells(axis) - 1;
  values_[peak] = 1;
  for (Index step = 1; step <= peak && radius > 0; support_ = step++) {
    const double radii = step * lattice.cell_size(axis) / radius, value = std::exp(-radii * radii / 2);
    if (value < least) break;
    values_[peak - step] = values_[peak + step] = value;
  }
}

// The sums are of offsets from one of the means, so that an offset in the data costs no digits. The last
// number of each cell is its weight.
void move_to_neighborhood_means(const Lattice& lattice, double radius, const VoronoiMeans& voronoi,
                                Matrix<double>& weights, Executor& executor) {
  const Index d = weights.cols(), rows = lattice.shape()[0], cols = lattice.shape()[1];
  const auto origin = voronoi.means.row(std::ranges::max_element(voronoi.counts) - voronoi.counts.begin());
  Field down(lattice, 0, d + 1), across(lattice, 1, d + 1);
  const auto for_each_unit = [&](auto step) {
    executor.for_each_range(rows, 16.0 * cols * d, [&](Index first, Index count) {
      for (Index i = first; i < first + count; ++i)
        for (Index j = 0; j < cols; ++j) step(i * cols + j, lattice.cell(i, j));
    });
  };

  for_each_unit([&](Index unit, Lattice::Pair cell) {
    double* sums = down[cell];
    const double count = sums[d] = voronoi.counts[unit];
    if (count > 0)
      for (Index k = 0; k < d; ++k) sums[k] = count * (voronoi.means(unit, k) - origin[k]);
  });
  down.blur(Neighborhood(lattice, 0, radius, kLeastFactor), executor);
  for (Index i = 0; i < lattice.n_cells(0); ++i)
    for (Index j = 0; j < cols; ++j) std::copy_n(down[{i, j}], d + 1, across[{i, j}]);
  across.blur(Neighborhood(lattice, 1, radius, kLeastFactor), executor);
  for_each_unit([&](Index unit, Lattice::Pair cell) {
    const double* sums = across[cell];
    if (sums[d] < kLeastTotal) return;
    const double reciprocal = 1 / sums[d];
    for (Index k = 0; k < d; ++k) weights(unit, k) = origin[k] + reciprocal * sums[k];
  });
}

}  // namespace rbfnet::kohonen
