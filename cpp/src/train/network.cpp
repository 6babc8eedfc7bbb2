#include "train/network.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/symmetric.hpp"

namespace rbfnet {
namespace {

constexpr double kMaxLog = 15;  // the kernels' bound on s and on s + θ

double bounded_exp(double x) { return std::exp(std::clamp(x, -kMaxLog, kMaxLog)); }

// Fⱼ A without the factor eˢ.
Matrix<double> dense_factor(const Network& network, Index unit) {
  const Index r = network.rank(), d = network.n_features();
  if (network.local == LocalMetric::scalar) return network.projection;
  const auto shape = network.shapes.row(unit);
  Matrix<double> factor(r, d);
  for (Index i = 0; i < r; ++i) {
    for (Index l = 0; l < r; ++l) {
      const double own = network.local == LocalMetric::full ? shape[1 + i * r + l] + (i == l)
                         : i == l ? bounded_exp(shape[0] + shape[1 + i]) / bounded_exp(shape[0])
                                  : 0;
      if (network.projection.empty())
        factor(i, l) = own;
      else if (own != 0)
        for (Index k = 0; k < d; ++k) factor(i, k) += own * network.projection(l, k);
    }
  }
  return factor;
}

// A square factor of one inv_cov. Where the norm allows, its columns' lengths move out into `lengths`.
Matrix<double> split_factor(View<const double> inv_cov, Norm norm, std::span<double> lengths) {
  const Index d = inv_cov.cols;
  Matrix<double> factor = semidefinite_factor(inv_cov, "inv_cov");
  for (Index k = 0; k < d; ++k)
    lengths[k] = norm == Norm::euclidean && inv_cov(k, k) > 0 ? std::sqrt(inv_cov(k, k)) : 1;
  for (Index i = 0; i < factor.size(); ++i) factor.values()[i] /= lengths[i % d];
  return symmetric_factor(factor);
}

}  // namespace

Units to_units(const Network& network, const Scaling& scaling) {
  const Index m = network.count(), d = network.n_features();
  const bool is_dense = !network.projection.empty() || network.local == LocalMetric::full;
  Units units{Matrix<double>(m, d), Matrix<double>(m, d), {}, network.basis, network.norm};
  for (Index j = 0; j < m; ++j) {
    for (Index k = 0; k < d; ++k) {
      const bool has_own = network.local == LocalMetric::diagonal && !is_dense,
                 is_constant = scaling.is_constant(k);
      const double own = bounded_exp(network.shapes(j, 0) + (has_own ? network.shapes(j, 1 + k) : 0));
      units.centers(j, k) = scaling.origin[k] + (is_constant ? 0 : scaling.spread[k] * network.centers(j, k));
      units.sigma(j, k) =
          scaling.spread[k] / (own * (is_constant ? 1 : bounded_exp(network.relevance(0, k))));
    }
  }
  if (!is_dense) return units;
  const Index n_matrices = network.local == LocalMetric::scalar ? 1 : m;
  units.inv_cov = Matrix<double>(n_matrices * d, d);
  for (Index j = 0; j < n_matrices; ++j) {
    const Matrix<double> square = square_of_factor(dense_factor(network, j));
    std::ranges::copy(square.values(), &units.inv_cov(j * d, 0));
  }
  return units;
}

Network to_network(const Units& units, const Scaling& scaling, Index n_outputs) {
  const Index m = units.count(), d = units.n_features(), n_matrices = units.inv_cov.rows() / d;
  Network network{units.basis,
                  units.norm,
                  LocalMetric::scalar,
                  scaling.standardize(units.centers),
                  {},
                  Matrix<double>(m, n_outputs),
                  Matrix<double>(1, d),
                  {},
                  Matrix<double>(n_outputs, d + 1),
                  {}};

  std::vector<Matrix<double>> factors;
  Matrix<double> lengths(std::max<Index>(n_matrices, 1), d, 1);
  for (Index j = 0; j < n_matrices; ++j)
    factors.push_back(split_factor(units.inv_cov.view().row_range(j * d, d), units.norm, lengths.row(j)));

  // ln(1/σ) in standardised features is split into a part for each feature, one for each unit, and the rest.
  Matrix<double> logs(m, d);
  std::vector<double> unit_logs(m);
  for (Index j = 0; j < m; ++j) {
    for (Index k = 0; k < d; ++k) {
      logs(j, k) = std::log(lengths(j % lengths.rows(), k) * scaling.spread[k] / units.width(j, k));
      network.relevance(0, k) += logs(j, k) / m;
    }
  }
  bool has_rest = false;
  for (Index j = 0; j < m; ++j) {
    for (Index k = 0; k < d; ++k) unit_logs[j] += (logs(j, k) -= network.relevance(0, k)) / d;
    for (Index k = 0; k < d; ++k) has_rest |= std::abs(logs(j, k) -= unit_logs[j]) > 1e-9;
  }

  if (n_matrices > 1 || (n_matrices == 1 && has_rest))
    network.local = LocalMetric::full;
  else if (has_rest)
    network.local = LocalMetric::diagonal;
  else if (n_matrices == 1)
    network.projection = factors[0];
  network.shapes = Matrix<double>(m, shape_count(d, network.local));
  for (Index j = 0; j < m; ++j) {
    const auto shape = network.shapes.row(j);
    shape[0] = unit_logs[j];
    for (Index e = 0; e + 1 < std::ssize(shape); ++e)
      shape[1 + e] = network.local == LocalMetric::diagonal
                         ? logs(j, e)
                         : factors[j % n_matrices].values()[e] * std::exp(logs(j, e % d)) - (e / d == e % d);
  }
  return network;
}

}  // namespace rbfnet
