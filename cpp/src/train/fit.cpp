#include "train/fit.hpp"

#include <cmath>

#include "data/distinct.hpp"
#include "data/duplicates.hpp"
#include "train/init/centers.hpp"
#include "train/init/covariance.hpp"
#include "train/init/self_organized.hpp"
#include "train/readout/output_layer.hpp"
#include "train/readout/readout.hpp"
#include "train/search/hyperparameters.hpp"
#include "train/search/supervised.hpp"

namespace rbfnet::train {
namespace {

model::Units given_layer(const data::Samples& samples, const FitOptions& options) {
  return {options.centers.empty() ? samples.features() : options.centers,
          options.sigma.empty() ? Matrix<double>(1, 1, 1) : options.sigma, options.inv_cov, options.basis,
          options.norm};
}

LayerChoice choose_layer(Study& study) {
  const FitOptions& options = study.options;
  if (calls_for_supervision(study)) {
    LayerChoice choice = supervise(study);
    if (!keeps_estimate(options)) choice.units = express(std::move(choice.units), options);
    return choice;
  }
  if (options.has_given_layer()) return {given_layer(study.all, options)};
  const Organizer organizer(study, options.covariance);
  return {express(study.size ? organizer.organize(*study.size) : organizer.organize_any_size(1), options),
          Covariance::diagonal};
}

Fit fit_size(std::optional<Index> size, const data::Samples& samples, const FitOptions& options,
             Executor& executor) {
  if (size) require_solvable(options.has_fixed_centers() ? *size : std::min(*size, samples.size()));
  const bool is_given = options.has_given_layer() && options.refine != Refine::all;
  Stopwatch watch;
  std::optional<Study> study;
  if (!is_given || !loss_for(samples).is_quadratic() || options.solver == Solver::gradient)
    study.emplace(samples, options, size, executor);
  LayerChoice choice = is_given ? LayerChoice{given_layer(samples, options)} : choose_layer(*study);
  const Covariance covariance =
      options.covariance == Covariance::automatic ? choice.covariance : options.covariance;
  const double layer_seconds = watch.lap();
  if (options.progress)
    options.progress(
        concat("fitting the weights of ", choice.units.count(), " centres on ", samples.size(), " rows"));

  Fit fit = study ? study->loss.fit_readout(std::move(choice), *study)
                  : fit_regression(std::move(choice), samples, options, nullptr, executor);
  fit.report.seconds = {{"hidden_layer", layer_seconds}, {"weights", watch.lap()}};
  if (!options.has_given_shape() || options.refine == Refine::all)
    fit.report.covariance = kCovarianceNames[int(covariance)];
  return fit;
}

// Of the outputs, or of a classifier's probabilities.
double training_rmse(const model::Model& model, const data::Samples& samples, Executor& executor) {
  constexpr Index kRowsAtOnce = 1 << 14;
  double sum = 0;
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce) {
    std::vector<Index> rows(std::min(kRowsAtOnce, samples.size() - first));
    std::iota(rows.begin(), rows.end(), first);
    Matrix<double> outputs = predictions(model, samples.select(rows), executor);
    const Matrix<double> targets = samples.targets(first, outputs.rows());
    for (Index i = 0; i < outputs.rows(); ++i) {
      const auto row = outputs.row(i);
      loss_for(samples).to_expectations(row);
      for (Index o = 0; o < outputs.cols(); ++o)
        sum += samples.weight(first + i) * std::pow(row[o] - targets(i, o), 2);
    }
  }
  return std::sqrt(sum / (samples.total_weight() * samples.n_outputs()));
}

Fit fit_to_target(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  const Index cap = std::min(options.n_centers.value_or(2 * kLargestSize), samples.size());
  const double growth = options.refine == Refine::no ? 1.4 : 2;
  std::optional<Fit> best;
  double least = HUGE_VAL;
  for (Index size = std::min<Index>(2, cap);; size = std::min(cap, Index(std::ceil(size * growth)))) {
    Fit fit = fit_size(size, samples, options, executor);
    const Index count = fit.model.units().count();
    const double error = training_rmse(fit.model, samples, executor);
    if (options.progress) options.progress(concat(count, " centres: training RMSE ", error));
    if (!best || error < least) {
      best.emplace(std::move(fit));
      least = error;
    }
    if (least <= *options.target_error) return std::move(*best);
    if (size == cap || count < size) break;
  }
  best->report.warn(concat("target_error=", *options.target_error, " was not reached with up to ", cap,
                           " centres; the best RMSE was ", least));
  return std::move(*best);
}

// An interpolant cannot pass through two values at one place.
void warn_of_duplicates(const data::Samples& samples, Report& report) {
  const Index count = samples.size() - data::DistinctRows(samples.features()).count();
  if (count > 0)
    report.warn(
        concat("X has duplicate rows (", count, " of ", samples.size(), "), whose targets were averaged"));
}

Fit fit_as_asked(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  if (options.target_error) return fit_to_target(samples, options, executor);
  const auto size = options.dictated_size(samples.size(), samples.n_features());
  Fit fit = fit_size(size, samples, options, executor);
  if (const Index count = fit.model.units().count(); size && count < *size)
    fit.report.warn(concat(*size, " centres were asked for, but X has only ", count,
                           " distinct rows, so that many are used"));
  if (options.center_rule == CenterRule::all && options.ridge == 0.0) warn_of_duplicates(samples, fit.report);
  return fit;
}

// The rows that are far out in some feature.
std::vector<Index> wild_rows(const data::Samples& samples, Random random) {
  constexpr Index kScalingRows = 10'000, kRowsAtOnce = 1 << 12;
  constexpr double kWild = 12;  // deviations
  const data::Scaling scaling(samples.subsample(kScalingRows, random).features());
  std::vector<Index> rows;
  Matrix<double> storage;
  CancellationPoll poll;
  for (Index first = 0; first < samples.size();
       first += kRowsAtOnce, poll(kRowsAtOnce * samples.n_features())) {
    const Table X = samples.features(first, std::min(kRowsAtOnce, samples.size() - first), storage);
    for (Index i = 0; i < X.rows(); ++i) {
      bool is_wild = false;
      for (Index f = 0; f < X.cols(); ++f) is_wild |= std::abs(scaling.standardize(X(i, f), f)) > kWild;
      if (is_wild) rows.push_back(first + i);
    }
  }
  return rows;
}

// Under a basis that grows, one wild row outweighs all others, in the equations and in their validation.
// A few such rows are left out if that clearly helps the rest.
Fit fit_despite_wild_rows(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  constexpr Index kRowsPerWildRow = 100;
  constexpr double kClearGain = 1.1;
  Fit whole = fit_as_asked(samples, options, executor);
  if (growth(options.basis) == 0 || options.ridge || options.has_fixed_centers() || options.target_error)
    return whole;
  const std::vector<Index> wild = wild_rows(samples, Random(options.seed));
  const Index n_wild = std::ssize(wild);
  if (n_wild == 0 || n_wild > ceil_div(samples.size(), kRowsPerWildRow)) return whole;
  std::vector<Index> others;
  for (Index i = 0; i < samples.size(); ++i)
    if (!std::ranges::binary_search(wild, i)) others.push_back(i);
  const data::Samples ordinary = samples.select(others);
  Fit tame = fit_as_asked(ordinary, options, executor);
  if (kClearGain * training_rmse(tame.model, ordinary, executor) >=
      training_rmse(whole.model, ordinary, executor))
    return whole;
  tame.report.repairs.push_back(concat("rows far from all others (", n_wild, " of ", samples.size(),
                                       ") spoiled the fit, and were left out"));
  return tame;
}

Fit fit_in_weight_units(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  if (samples.weights().empty() || options.ridge) return fit_despite_wild_rows(samples, options, executor);
  // Unless a ridge is given, only the weights' ratios matter, and their scale could overflow the sums.
  const double unit = std::ranges::max(samples.weights());
  Fit fit = fit_despite_wild_rows(samples.in_weight_units(unit), options, executor);
  fit.report.ridge *= unit;
  fit.weight_unit = unit;
  if (options.normalize == Normalize::counts) {
    model::Readout readout = fit.model.readout();
    for (double& count : readout.counts) count *= unit;
    fit.model = model::Model(fit.model.units(), std::move(readout), executor);
  }
  return fit;
}

}  // namespace

Fit fit(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  validate(options, samples.size(), samples.n_features());
  const bool validates = !options.ridge || !options.has_given_layer() || options.refine == Refine::all;
  const auto distinct =
      validates && options.center_rule != CenterRule::all ? data::without_copies(samples) : std::nullopt;
  Fit fit = fit_in_weight_units(distinct ? *distinct : samples, options, executor);
  if (distinct)
    fit.report.repairs.push_back(concat("copies of rows (", samples.size() - distinct->size(), " of ",
                                        samples.size(), ") were counted as weights"));
  return fit;
}

}  // namespace rbfnet::train
