#include "model/extent.hpp"

#include <algorithm>
#include <cmath>

namespace rbfnet {
namespace {

std::vector<double> column_norms(View<const double> matrix) {
  std::vector<double> norms(matrix.cols);
  for (Index k = 0; k < matrix.cols; ++k)
    for (Index i = 0; i < matrix.rows; ++i) norms[k] = std::hypot(norms[k], matrix(i, k));
  return norms;
}

double length_of_product(View<const double> matrix, std::span<const double> vector) {
  double square = 0;
  for (Index i = 0; i < matrix.rows; ++i) {
    double coordinate = 0;
    for (Index k = 0; k < matrix.cols; ++k) coordinate += matrix(i, k) * vector[k];
    square += coordinate * coordinate;
  }
  return std::sqrt(square);
}

}  // namespace

std::vector<double> column_medians(const Matrix<double>& matrix) {
  std::vector<double> medians(matrix.cols()), column(matrix.rows());
  for (Index k = 0; k < matrix.cols(); ++k) {
    for (Index j = 0; j < matrix.rows(); ++j) column[j] = matrix(j, k);
    std::ranges::nth_element(column, column.begin() + matrix.rows() / 2);
    medians[k] = column[matrix.rows() / 2];
  }
  return medians;
}

Extent::Extent(const Units& units, const Metric& metric, std::span<const double> least_gauge)
    : origin(column_medians(units.centers)), gauge(least_gauge.begin(), least_gauge.end()) {
  const Index m = units.count(), d = units.n_features();
  const auto full_factor = [&](Index j) { return View<const double>{metric.factors.row(j).data(), d, d}; };
  const std::vector<double> shared =
      metric.projection.empty() ? metric.scales : column_norms(metric.projection);

  Matrix<double> own_gauges(m, d);
  gauge.resize(d);
  for (Index j = 0; j < m; ++j) {
    const auto norms =
        metric.local == LocalMetric::full ? column_norms(full_factor(j)) : std::vector<double>();
    for (Index k = 0; k < d; ++k) {
      const double local = norms.empty() ? metric.factors(j, k % metric.factors.cols()) : norms[k];
      own_gauges(j, k) = shared[k] * local;
      gauge[k] = std::max(gauge[k], own_gauges(j, k));
    }
  }

  const double to_norm = units.norm == Norm::manhattan ? std::sqrt(double(metric.rank())) : 1;
  const double mixing = metric.mixes_features() ? std::sqrt(double(d)) : 1;
  std::vector<double> offset(d);
  for (Index j = 0; j < m; ++j) {
    double square = 0, share = 0;
    for (Index k = 0; k < d; ++k) {
      offset[k] = units.centers(j, k) - origin[k];
      square += std::pow(own_gauges(j, k) * offset[k], 2);
      if (gauge[k] > 0) share = std::max(share, own_gauges(j, k) / gauge[k]);
      if (metric.local == LocalMetric::full) offset[k] *= metric.scales[k];
    }
    const double reach = std::sqrt(square);
    const double distance = metric.local == LocalMetric::full ? length_of_product(full_factor(j), offset)
                            : metric.projection.empty()
                                ? reach
                                : metric.factors(j, 0) * length_of_product(metric.projection, offset);
    centers.push_back({to_norm * distance, to_norm * reach, to_norm * share, to_norm * mixing * share});
  }
}

}  // namespace rbfnet
