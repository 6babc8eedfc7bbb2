#include "train/gradient/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "linalg/symmetric.hpp"

namespace rbfnet::train {
namespace {

double bounded_exp(double x) { return std::exp(std::clamp(x, -kMaxLogScale, kMaxLogScale)); }

// Fⱼ without the factor eˢ, or the A that all units share.
Matrix<double> dense_factor(const Network& network, Index unit) {
  if (network.local != LocalMetric::full) return network.projection;
  const Index d = network.n_features();
  Matrix<double> factor(View<const double>{&network.shapes(unit, 1), d, d});
  for (Index k = 0; k < d; ++k) factor(k, k) += 1;
  return factor;
}

// A square factor of one inv_cov, whose columns' lengths move out into `lengths`.
Matrix<double> split_factor(View<const double> inv_cov, Norm norm, std::span<double> lengths) {
  const Index d = inv_cov.cols;
  for (Index k = 0; k < d; ++k) lengths[k] = inv_cov(k, k) > 0 ? std::sqrt(inv_cov(k, k)) : 1;
  Matrix<double> factor = linalg::semidefinite_factor(inv_cov, "inv_cov");
  // The Manhattan norm is defined by the root of the matrix as it stands; any factor serves the Euclidean.
  if (norm == Norm::manhattan) factor = linalg::symmetric_factor(factor);
  for (Index i = 0; i < factor.size(); ++i) factor.values()[i] /= lengths[i % d];
  return norm == Norm::manhattan ? factor : linalg::symmetric_factor(factor);
}

// Widths far from the data's own size would pass the bound on λ: this takes out a common part, and returns
// it. Constant features are silenced, or centres could move along them and `to_units` would lose that.
double bound_ard(std::span<double> log_ard, const data::Scaling& scaling) {
  double least = HUGE_VAL, most = -HUGE_VAL;
  for (Index k = 0; k < std::ssize(log_ard); ++k)
    if (!scaling.is_constant[k]) {
      least = std::min(least, log_ard[k]);
      most = std::max(most, log_ard[k]);
    }
  const double middle = least <= most ? (least + most) / 2 : 0;
  const double excess = middle - std::clamp(middle, -kMaxLogScale / 2, kMaxLogScale / 2);
  for (Index k = 0; k < std::ssize(log_ard); ++k)
    log_ard[k] = scaling.is_constant[k] ? -kMaxLogScale : log_ard[k] - excess;
  return excess;
}

Network without_metric(const model::Units& units, const data::Scaling& scaling, Index n_outputs) {
  const Index d = units.n_features();
  return {units.basis,
          units.norm,
          LocalMetric::scalar,
          scaling.standardize(units.centers),
          {},
          Matrix<double>(units.count(), n_outputs),
          Matrix<double>(1, d),
          {},
          Matrix<double>(n_outputs, d + 1)};
}

Network with_own_axes(const model::Units& units, const data::Scaling& scaling, Index n_outputs) {
  Network network = without_metric(units, scaling, n_outputs);
  network.local = LocalMetric::diagonal;
  network.projection = units.projection;
  for (Index i = 0; i < network.projection.size(); ++i)
    network.projection.values()[i] *= scaling.spread[i % units.n_features()];
  network.shapes = Matrix<double>(units.count(), shape_count(network.rank(), network.local));
  for (Index j = 0; j < units.count(); ++j)
    for (Index i = 0; i < network.rank(); ++i) network.shapes(j, 1 + i) = -std::log(units.width(j, i));
  return network;
}

}  // namespace

bool is_sound(const Network& network) {
  return std::ranges::all_of(std::array{&network.centers, &network.shapes, &network.weights, &network.log_ard,
                                        &network.projection, &network.tail},
                             [](const Matrix<double>* matrix) { return all_finite(*matrix); });
}

Network select_units(Network network, std::span<const Index> units) {
  for (const auto member : {&Network::centers, &Network::shapes, &Network::weights})
    network.*member = Table(network.*member).gather(units);
  return network;
}

void set_biases(Network& network, std::span<const double> biases) {
  for (Index o = 0; o < network.n_outputs(); ++o) network.tail(o, network.n_features()) = biases[o];
}

data::Scaling scaling_for(const model::Units& units, data::Scaling scaling) {
  for (Index k = 0; k < std::ssize(scaling.spread) && units.projection.empty(); ++k) {
    if (!scaling.is_constant[k] || units.width(0, k) >= 1e-3 * data::Scaling::kIgnored) continue;
    scaling.spread[k] = units.width(0, k);
    scaling.is_constant[k] = false;
  }
  return scaling;
}

model::Units to_units(const Network& network, const data::Scaling& scaling) {
  const Index m = network.count(), d = network.n_features();
  const bool is_diagonal = network.local == LocalMetric::diagonal,
             has_own_axes = is_diagonal && !network.projection.empty();
  std::vector<double> widths = scaling.spread;
  for (Index k = 0; k < d; ++k)
    if (!scaling.is_constant[k]) widths[k] /= bounded_exp(network.log_ard(0, k));

  model::Units units{Matrix<double>(m, d),
                     Matrix<double>(m, has_own_axes ? network.rank() : d),
                     {},
                     network.basis,
                     network.norm};
  for (Index j = 0; j < m; ++j) {
    for (Index k = 0; k < d; ++k)
      units.centers(j, k) =
          scaling.origin[k] + (scaling.is_constant[k] ? 0 : scaling.spread[k] * network.centers(j, k));
    for (Index k = 0; k < units.sigma.cols(); ++k)
      units.sigma(j, k) = (has_own_axes ? 1 : widths[k]) /
                          bounded_exp(network.shapes(j, 0) + (is_diagonal ? network.shapes(j, 1 + k) : 0));
  }
  if (has_own_axes) {
    units.projection = network.projection;
    for (Index i = 0; i < units.projection.size(); ++i) units.projection.values()[i] /= widths[i % d];
    return units;
  }
  const Index n_matrices = network.local == LocalMetric::full ? m : !network.projection.empty();
  if (n_matrices > 0) units.inv_cov = Matrix<double>(n_matrices * d, d);
  for (Index j = 0; j < n_matrices; ++j) {
    const Matrix<double> square = linalg::square_of_factor(dense_factor(network, j));
    std::ranges::copy(square.values(), &units.inv_cov(j * d, 0));
  }
  return units;
}

model::Readout to_readout(const Network& network, const data::Scaling& scaling,
                          const data::TargetScaling& targets, int degree) {
  const Index d = network.n_features(), k = network.n_outputs();
  model::Readout readout{network.weights, targets.origin, Matrix<double>(degree == 1 ? d : 0, k),
                         network.normalize, network.counts};
  for (Index o = 0; o < k; ++o) {
    const double spread = targets.spread[o];
    for (Index j = 0; j < network.count(); ++j) readout.weights(j, o) *= spread;
    readout.bias[o] += spread * network.tail(o, d);
    for (Index f = 0; f < readout.linear.rows(); ++f) {
      readout.linear(f, o) = spread * network.tail(o, f) / scaling.spread[f];
      readout.bias[o] -= readout.linear(f, o) * scaling.origin[f];
    }
  }
  return readout;
}

void set_outputs(Network& network, const model::Readout& readout, const data::Scaling& scaling,
                 const data::TargetScaling& targets) {
  const Index d = network.n_features();
  for (Index o = 0; o < network.n_outputs(); ++o) {
    const double spread = targets.spread[o];
    for (Index j = 0; j < network.count(); ++j) network.weights(j, o) = readout.weights(j, o) / spread;
    network.tail(o, d) = (readout.bias[o] - targets.origin[o]) / spread;
    for (Index f = 0; f < readout.linear.rows(); ++f) {
      network.tail(o, f) = readout.linear(f, o) * scaling.spread[f] / spread;
      network.tail(o, d) += readout.linear(f, o) * scaling.origin[f] / spread;
    }
  }
}

Network to_network(const model::Units& units, const data::Scaling& scaling, Index n_outputs) {
  if (!units.projection.empty()) return with_own_axes(units, scaling, n_outputs);
  const Index m = units.count(), d = units.n_features(), n_matrices = units.inv_cov.rows() / d;
  Network network = without_metric(units, scaling, n_outputs);

  std::vector<Matrix<double>> factors;
  Matrix<double> lengths(std::max<Index>(n_matrices, 1), d, 1);
  for (Index j = 0; j < n_matrices; ++j)
    factors.push_back(split_factor(units.inv_cov.view().row_range(j * d, d), units.norm, lengths.row(j)));

  // ln(1/σ) in standardised features is split into a part for each feature, one for each unit, and the rest.
  Matrix<double> logs(m, d);
  std::vector<double> unit_logs(m);
  CancellationPoll poll;
  for (Index j = 0; j < m; ++j, poll(8 * d)) {
    for (Index k = 0; k < d; ++k) {
      logs(j, k) = std::log(lengths(j % lengths.rows(), k) * scaling.spread[k] / units.width(j, k));
      network.log_ard(0, k) += logs(j, k) / m;
    }
  }

  for (Index j = 0; j < m; ++j) {
    for (Index k = 0; k < d; ++k) unit_logs[j] += (logs(j, k) -= network.log_ard(0, k)) / d;
    for (Index k = 0; k < d; ++k) logs(j, k) -= unit_logs[j];
  }

  const double excess = bound_ard(network.log_ard.values(), scaling);
  for (double& value : unit_logs) value += excess;

  const bool has_own_shapes = model::form_of(units).local > LocalMetric::scalar;
  if (n_matrices > 1 || (n_matrices == 1 && has_own_shapes))
    network.local = LocalMetric::full;
  else if (has_own_shapes)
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

}  // namespace rbfnet::train
