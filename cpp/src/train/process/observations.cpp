#include "train/process/observations.hpp"

#include <cmath>
#include <utility>

#include "data/distinct.hpp"

namespace rbfnet::train {

Observations::Observations(const data::Samples& samples, const data::TargetScaling& targets, bool with_groups)
    : scatter(samples.n_outputs()) {
  const Index n = samples.size(), k = samples.n_outputs();
  Matrix<double> group_column(n, 1);
  for (Index i = 0; i < n && with_groups; ++i) group_column(i, 0) = samples.group(i);
  const Matrix<double> features = samples.features(), keys = data::side_by_side(features, group_column);
  const data::DistinctRows places(keys);
  X = Table(features).gather(places.firsts);
  for (const Index first : places.firsts)
    if (with_groups) groups.push_back(samples.group(first));

  Matrix<double> y = samples.targets(0, n);
  if (places.count() < n)
    n_repeats = data::DistinctRows(data::side_by_side(keys, y)).count() - places.count();
  Y = Matrix<double>(places.count(), k);
  noise_shares.resize(places.count());
  const double mean_weight = samples.mean_weight();
  for (Index i = 0; i < n; ++i) {
    const Index j = places.numbers[i];
    const double weight = samples.weight(i) / mean_weight, before = noise_shares[j];
    noise_shares[j] += weight;
    for (Index o = 0; o < k; ++o) {
      const double step = targets.standardize(y(i, o), o) - Y(j, o);
      Y(j, o) += step * weight / noise_shares[j];
      scatter[o] += step * step * weight * before / noise_shares[j];
    }
  }
  for (double& share : noise_shares) share = std::min(1 / share, 1e30);
}

void Observations::thin_outputs(Index most) {
  std::vector<Index> varying, kept;
  for (Index o = 0; o < Y.cols(); ++o) {
    bool varies = scatter[o] > 0;
    for (Index i = 0; i < size(); ++i) varies |= Y(i, o) != Y(0, o);
    if (varies) varying.push_back(o);
  }
  if (varying.empty()) varying.push_back(0);
  const Index count = std::min(most, std::ssize(varying));
  for (Index i = 0; i < count; ++i) {
    kept.push_back(varying[i * std::ssize(varying) / count]);
    scatter[i] = scatter[kept[i]];
  }
  scatter.resize(count);
  Y = Matrix<double>(Table(std::as_const(Y).view().transposed()).gather(kept).view().transposed());
}

Conditioned::Conditioned(const Observations& observations, std::span<const linalg::Cholesky> factors,
                         std::span<const double> nuggets, Executor& executor)
    : weights(observations.Y), nugget_of(weights.cols()), variances(weights.cols()) {
  constexpr double kLeastVariance = 1e-200;  // for an output that is 0 on these rows
  const Index n = observations.size(), count = n + observations.n_repeats;
  std::vector<double> costs(weights.cols(), HUGE_VAL);
  for (Index c = 0; c < std::ssize(factors); ++c) {
    if (!factors[c].succeeded()) continue;
    Matrix<double> solved = observations.Y;
    factors[c].solve(solved.view(), executor);
    const double log_determinant =
        factors[c].log_determinant() + observations.n_repeats * std::log(nuggets[c]);
    for (Index o = 0; o < weights.cols(); ++o) {
      double squares = observations.scatter[o] / nuggets[c];
      for (Index i = 0; i < n; ++i) squares += observations.Y(i, o) * solved(i, o);
      const double variance = std::max(squares / count, kLeastVariance);
      const double own = (count * std::log(variance) + log_determinant) / 2;
      if (!(squares >= 0 && own < costs[o])) continue;
      costs[o] = own, nugget_of[o] = c, variances[o] = variance;
      copy(solved.view().col_range(o, 1), weights.view().col_range(o, 1));
    }
  }
  cost = std::accumulate(costs.begin(), costs.end(), 0.0);
}

}  // namespace rbfnet::train
