#include "train/fit.hpp"

#include <cmath>

#include "train/covariance.hpp"
#include "train/readout.hpp"
#include "train/self_organized.hpp"

namespace rbfnet {
namespace {

Units given_layer(const Samples& samples, const FitOptions& options) {
  return {options.centers.empty() ? samples.features() : options.centers,
          options.sigma.empty() ? Matrix<double>(1, 1, 1) : options.sigma, options.inv_cov, options.basis, options.norm};
}

std::vector<double> target_ranges(const Samples& samples) {
  constexpr Index kRowsAtOnce = 256;
  const Matrix<double> first_row = samples.targets(0, 1);
  std::vector<double> least(first_row.values().begin(), first_row.values().end()), most = least;
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce) {
    const Matrix<double> targets = samples.targets(first, std::min(kRowsAtOnce, samples.size() - first));
    for (Index o = 0; o < targets.cols(); ++o)
      for (Index i = 0; i < targets.rows(); ++i) least[o] = std::min(least[o], targets(i, o)), most[o] = std::max(most[o], targets(i, o));
  }
  for (std::size_t o = 0; o < most.size(); ++o) most[o] -= least[o];
  return most;
}

}  // namespace

Fit fit(const Samples& samples, const FitOptions& options, Executor& executor) {
  validate(options, samples.size(), samples.n_features());
  const auto size = options.dictated_size(samples.size(), samples.n_features());
  if (size) require_solvable(options.has_fixed_centers() ? *size : std::min(*size, samples.size()));
  Report report;
  Units units = report.timed("hidden_layer", [&] {
    if (options.has_given_layer()) return given_layer(samples, options);
    Study study(samples, options, executor);
    return express(self_organize(study, size), options);
  });
  if (!options.has_given_shape())
    report.covariance = kCovarianceNames[int(options.covariance == Covariance::automatic ? Covariance::diagonal : options.covariance)];
  if (size && units.count() < *size)
    report.warn(concat(*size, " centres were asked for, but X has only ", units.count(), " distinct rows, so that many are used"));

  Readout readout = report.timed("weights", [&] {
    const ReadoutProblem problem(units, samples, options, executor);
    auto solution = problem.solve();
    report.degree = problem.degree();
    report.ridge = problem.ridge();
    report.solver = kLeastSquaresMethodNames[int(solution.method)];
    report.condition = solution.condition;
    if (problem.score()) report.validation_error = std::sqrt(problem.score()->loo_error / samples.n_outputs());
    if (solution.method >= LeastSquaresMethod::qr)
      report.repairs.push_back(concat("the weights were too ill-conditioned for Cholesky and were solved by ", report.solver));
    return std::move(solution.readout);
  });
  readout.ranges = target_ranges(samples);
  return {Model(std::move(units), std::move(readout), executor), std::move(report)};
}

}  // namespace rbfnet
