#include "train/readout/ridge_baseline.hpp"

#include <cmath>

#include "data/scaling.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"

namespace rbfnet::train {
namespace {

// A ridge on the slopes is neither a ridge nor a tail that the user could have asked for.
bool is_open(const FitOptions& options) {
  return !options.ridge && !options.degree && !options.is_normalized() && !options.target_error &&
         options.solver == Solver::cholesky && !options.has_given_widths();
}

// On few rows the best ridge is often best by luck. This one leaves the fit the degrees of freedom that it
// has on average over all ridges, each weighed by its marginal likelihood and a prior.
lstsq::RidgeFit solve_with_average_ridge(const lstsq::Design& design, double least_ridge,
                                         Executor& executor) {
  constexpr double kChanceOfNoSlopes = 0.35, kStep = 0.5, kLeastLogSignal = -6, kMostLogSignal = 10;
  const lstsq::NormalEquations equations = lstsq::normal_equations(design, executor);
  const lstsq::LeaveOneOut errors(design, equations, executor);
  double variance = 0;  // of all features together, in weight units
  for (Index j = 0; j < design.n_penalized(); ++j) variance += equations.gram(j, j) / design.n_rows;

  // Among far more features than rows, slopes fitted to noise do little harm, so the prior can be bolder.
  const double boldness = std::max(1.0, variance / equations.total_weight / 4);
  const double chance_of_no_slopes = kChanceOfNoSlopes / boldness;
  variance /= boldness;

  // A ridge expects variance / ridge times as much signal as noise. The signal's share has a Beta(1, ½)
  // prior.
  std::vector<lstsq::RidgeScore> scores;
  std::vector<double> priors;
  for (double log_signal = kLeastLogSignal; log_signal <= kMostLogSignal && variance > 0;
       log_signal += kStep) {
    const double signal = std::exp(log_signal);
    const auto score = errors.score(variance / signal);
    if (!score || !(score->marginal_error > 0)) break;
    scores.push_back(*score);
    priors.push_back((1 - chance_of_no_slopes) * kStep / 2 * signal / std::pow(1 + signal, 1.5));
  }
  if (scores.empty()) return lstsq::solve_with_best_ridge(design, {.least = least_ridge}, executor);
  priors.front() += chance_of_no_slopes;
  priors.back() += 1 - std::reduce(priors.begin(), priors.end());

  const double least = std::ranges::min(scores, {}, &lstsq::RidgeScore::marginal_error).marginal_error;
  double freedom = 0, total = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double chance = priors[i] * std::pow(least / scores[i].marginal_error, (design.n_rows - 1) / 2.0);
    freedom += chance * scores[i].degrees_of_freedom;
    total += chance;
  }
  while (scores.size() > 1 && scores.back().ridge < least_ridge) scores.pop_back();
  const lstsq::RidgeScore score = std::ranges::min(scores, {}, [&](const lstsq::RidgeScore& each) {
    return std::abs(each.degrees_of_freedom - freedom / total);
  });
  return {lstsq::solve_least_squares(design, equations, score.ridge, executor), score};
}

// The slopes lie in the span of the rows, which is the cheaper place to find them if those are few.
bool suits_span(Index n, Index d) { return 2 * n < d && double(n) * n * d < 2e9; }

LinearRival regress(Index n_units, const data::Samples& samples, Executor& executor) {
  const Index n = samples.size(), d = samples.n_features(), k = samples.n_outputs();
  const data::Scaling scaling(samples.features());
  const std::vector<double> means = data::TargetScaling(samples).origin;
  Matrix<double> features = scaling.standardize(samples.features()), axes;
  if (suits_span(n, d)) {
    axes = std::move(features);
    features = Matrix<double>(linalg::orthonormalize(axes, 1e-9).view().transposed());
  }
  const Index p = features.cols();
  Matrix<double> columns(n, p + 1, 1), targets = samples.targets(0, n);
  copy(features.view(), columns.view().col_range(0, p));
  for (Index i = 0; i < targets.size(); ++i) targets.values()[i] -= means[i % k];
  const Table a(columns), b(targets);
  lstsq::Design design = lstsq::stored_design(a, b);
  design.weights = samples.weights(), design.n_unpenalized = 1;
  // Few rows can lie near a plane by chance, so a little ridge always stays. Exact planes go to the plain
  // tail.
  const double least_ridge = 0.03 * samples.total_weight() / n;
  const auto [solution, score] = n <= lstsq::kFewRows
                                     ? solve_with_average_ridge(design, least_ridge, executor)
                                     : lstsq::solve_with_best_ridge(design, {.least = least_ridge}, executor);
  Matrix<double> slopes(solution.coefficients.view().row_range(0, p));
  if (!axes.empty()) slopes = linalg::multiply(axes.view().transposed(), slopes, executor);

  model::Readout readout{Matrix<double>(n_units, k), means, Matrix<double>(d, k)};
  for (Index o = 0; o < k; ++o) {
    readout.bias[o] += solution.coefficients(p, o);
    for (Index f = 0; f < d; ++f) {
      readout.linear(f, o) = slopes(f, o) / scaling.spread[f];
      readout.bias[o] -= readout.linear(f, o) * scaling.origin[f];
    }
  }
  return {std::move(readout), score};
}

}  // namespace

std::optional<LinearRival> better_linear_fit(double error, Index n_units, const data::Samples& samples,
                                             const FitOptions& options, Executor& executor) {
  constexpr Index kMostFeatures = 1000;  // the normal equations grow with their square
  const Index n = samples.size(), d = samples.n_features();
  if (n < 3 || n > std::max(lstsq::kFewRows, 2 * d) || (d > kMostFeatures && !suits_span(n, d)) ||
      !is_open(options))
    return {};
  LinearRival rival = regress(n_units, samples, executor);
  // The units' score is the luckiest of many widths, the more so the fewer the rows.
  // Beyond a few rows, it is the luckiest of many trained networks.
  const double luck = 1 + (n <= lstsq::kFewRows ? std::pow(12.0 / n, 4) + 8.0 / n : 1 / std::sqrt(double(n)));
  if (luck * error <= rival.score.loo_error) return {};
  return rival;
}

}  // namespace rbfnet::train
