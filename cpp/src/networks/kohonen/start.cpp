#include "networks/kohonen/start.hpp"

#include <cmath>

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

void normalize(std::span<double> vector) {
  const double largest = std::abs(std::ranges::max(vector, {}, [](double x) { return std::abs(x); }));
  if (largest == 0) return;
  for (double& x : vector) x /= largest;
  const double length = std::sqrt(dot(vector, vector));
  for (double& x : vector) x /= length;
}

// Takes the leading axis out of the centred rows, and returns it times their deviation along it.
std::vector<double> remove_leading_axis(Matrix<double>& rows, Random& random, Executor& executor) {
  std::vector<double> axis(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) add_multiple(axis, random.uniform() - 0.5, rows.row(i));
  normalize(axis);
  for (Index iteration = 0; iteration < kPowerIterations; ++iteration, executor.checkpoint()) {
    std::vector<double> next(rows.cols());
    for (Index i = 0; i < rows.rows(); ++i) add_multiple(next, dot(rows.row(i), axis), rows.row(i));
    normalize(next);
    axis = std::move(next);
  }
  double squares = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    const double along = dot(rows.row(i), axis);
    add_multiple(rows.row(i), -along, axis);
    squares += along * along;
  }
  for (double& x : axis) x *= std::sqrt(squares / rows.rows());
  return axis;
}

}  // namespace

Matrix<double> principal_sheet(const cluster::Rows& data, const Lattice& lattice, Random& random,
                               Executor& executor) {
  Matrix<double> sample = varied_sample(data, kSampleRows, random), weights(lattice.size(), data.cols());
  const std::vector<double> mean = subtract_mean(sample);
  const int longer = lattice.shape()[1] > lattice.shape()[0];
  for (const int side : {longer, 1 - longer}) {
    const std::vector<double> axis = remove_leading_axis(sample, random, executor);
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
