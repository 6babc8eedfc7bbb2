#include "model/extent.hpp"

#include <algorithm>
#include <cmath>

#include "data/order.hpp"
#include "runtime/cancellation.hpp"

namespace rbfnet::model {
namespace {

std::vector<double> column_norms(View<const double> matrix) {
  std::vector<double> norms(matrix.cols);
  for (Index i = 0; i < matrix.rows; ++i)
    for (Index k = 0; k < matrix.cols; ++k) norms[k] += matrix(i, k) * matrix(i, k);
  for (double& norm : norms) norm = std::sqrt(norm);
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

Extent::Extent(const Units& units, const Metric& metric, std::span<const double> least_gauge)
    : origin(data::column_medians(units.centers)), gauge(least_gauge.begin(), least_gauge.end()) {
  const Index m = units.count(), d = units.n_features();
  // FⱼS as a matrix, where it differs between centres by more than a number and is not diagonal.
  const bool has_own_matrices = metric.local > LocalMetric::scalar && metric.mixes_features();
  const auto own_matrix = [&](Index j) {
    Matrix<double> matrix = metric.projection.empty()
                                ? Matrix<double>(View<const double>{&metric.factors(j, 0), d, d})
                                : metric.projection;
    for (Index i = 0; i < matrix.rows(); ++i)
      for (Index k = 0; k < d; ++k)
        matrix(i, k) *= metric.projection.empty() ? metric.scales[k] : metric.factors(j, i);
    return matrix;
  };
  const std::vector<double> shared =
      metric.projection.empty() ? metric.scales : column_norms(metric.projection);

  Matrix<double> own_gauges(m, d);
  gauge.resize(d);
  const bool has_one_factor = metric.factors.cols() == 1;
  CancellationPoll poll;
  for (Index j = 0; j < m; ++j, poll(d + metric.factors.cols())) {
    const auto norms = has_own_matrices ? column_norms(own_matrix(j)) : std::vector<double>();
    for (Index k = 0; k < d; ++k) {
      own_gauges(j, k) = has_own_matrices ? norms[k] : shared[k] * metric.factors(j, has_one_factor ? 0 : k);
      gauge[k] = std::max(gauge[k], own_gauges(j, k));
    }
  }

  const double to_norm = units.norm == Norm::manhattan ? std::sqrt(double(metric.rank())) : 1;
  const double mixing = metric.mixes_features() ? std::sqrt(double(d)) : 1;
  std::vector<double> offset(d);
  centers.reserve(m);
  for (Index j = 0; j < m; ++j, poll(d + metric.factors.cols() + metric.projection.size())) {
    double square = 0, share = 0;
    for (Index k = 0; k < d; ++k) {
      offset[k] = units.centers(j, k) - origin[k];
      square += std::pow(own_gauges(j, k) * offset[k], 2);
      if (gauge[k] > 0) share = std::max(share, own_gauges(j, k) / gauge[k]);
    }
    const double reach = std::sqrt(square);
    const double distance = has_own_matrices ? length_of_product(own_matrix(j), offset)
                            : metric.projection.empty()
                                ? reach
                                : metric.factors(j, 0) * length_of_product(metric.projection, offset);
    centers.push_back({to_norm * distance, to_norm * reach, to_norm * share, to_norm * mixing * share});
  }
}

}  // namespace rbfnet::model
