#include "networks/kohonen/start.hpp"

#include <cfloat>
#include <cmath>

#include "cluster/magnitude.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"

namespace rbfnet::kohonen {
namespace {

// Training with a wide radius goes on turning the sheet towards the axes, so rough ones will do.
constexpr Index kSampleRows = 512, kPowerIterations = 10;

void add_multiple(std::span<double> total, double factor, std::span<const double> more) {
  for (std::size_t j = 0; j < total.size(); ++j) total[j] += factor * more[j];
}

// Identical units would stay so for ever, so the sample has two distinct rows if the data has.
Matrix<double> varied_sample(const cluster::Rows& data, Index count, Random& random) {
  std::vector<Index> rows = random.sample(data.size(), count);
  std::vector<double> first(data.cols());
  data.read(rows[0], first);
  const auto differs = [&](Index row) { return data.distance(row, first.data()) > 0; };
  if (std::ranges::none_of(rows, differs))
    for (Index row = 0; row < data.size(); ++row)
      if (differs(row)) {
        rows.back() = row;
        break;
      }
  return data.table().gather(rows);
}

std::vector<double> subtract_mean(Matrix<double>& rows) {
  std::vector<double> mean(rows.cols());
  double total = 0;
  for (Index i = 0; i < rows.rows(); ++i) cluster::absorb(mean, total, rows.row(i), 1);
  for (Index i = 0; i < rows.rows(); ++i) add_multiple(rows.row(i), -1, mean);
  return mean;
}

// The two leading principal axes of centred rows, each times the rows' deviation along it.
Matrix<double> scaled_axes(Matrix<double> rows, Random& random, Executor& executor) {
  const double unit =
      std::max(cluster::largest_magnitude(rows, executor), DBL_MIN);  // keeps fourth powers in range
  for (double& value : rows.values()) value /= unit;
  const auto scores = [&](const Matrix<double>& axes) {
    return linalg::multiply(axes, rows.view().transposed(), executor);
  };
  Matrix<double> mixtures(
      2, rows.rows());  // a start among the rows does not depend on the order of the features
  for (double& value : mixtures.values()) value = random.uniform() - 0.5;
  Matrix<double> axes = linalg::iterate_subspace(
      linalg::multiply(mixtures, rows, executor), kPowerIterations,
      [&](const Matrix<double>& last) { return linalg::multiply(scores(last), rows, executor); });
  const Matrix<double> along = scores(axes);
  for (Index i = 0; i < 2; ++i) {
    const double deviation = unit * std::sqrt(dot(along.row(i), along.row(i)) / rows.rows());
    for (double& value : axes.row(i)) value *= deviation;
  }
  return axes;
}

}  // namespace

Matrix<double> principal_sheet(const cluster::Rows& data, const Lattice& lattice, Random& random,
                               Executor& executor) {
  Matrix<double> sample = varied_sample(data, kSampleRows, random), weights(lattice.size(), data.cols());
  const std::vector<double> mean = subtract_mean(sample);
  const Matrix<double> axes = scaled_axes(std::move(sample), random, executor);
  const int longer = lattice.shape()[1] > lattice.shape()[0];
  for (const int side : {longer, 1 - longer}) {
    const auto axis = axes.row(side != longer);
    const double half = (lattice.n_cells(side) - 1) / 2.0;
    for (Index unit = 0; unit < lattice.size() && half > 0; ++unit)
      add_multiple(weights.row(unit), lattice.cell(unit)[side] / half - 1, axis);
  }
  for (Index unit = 0; unit < lattice.size(); ++unit) add_multiple(weights.row(unit), 1, mean);
  return weights;
}

Matrix<double> random_rows(const cluster::Rows& data, const Lattice& lattice, Random& random) {
  const Matrix<double> sample = varied_sample(data, lattice.size(), random);
  std::vector<Index> rows = random.permutation(lattice.size());
  for (Index& row : rows) row %= sample.rows();
  return Table(sample).gather(rows);
}

}  // namespace rbfnet::kohonen
