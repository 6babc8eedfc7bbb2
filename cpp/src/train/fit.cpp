#include "train/fit.hpp"

#include <cmath>

#include "data/distinct.hpp"
#include "data/duplicates.hpp"
#include "train/encoder/plain.hpp"
#include "train/encoder/table.hpp"
#include "train/policy.hpp"
#include "train/readout/output_layer.hpp"
#include "train/search/selection.hpp"

namespace rbfnet::train {
namespace {

Fit fit_size(std::optional<Index> size, const data::Samples& samples, const FitOptions& options,
             Executor& executor) {
  if (size) require_solvable(options.has_fixed_centers() ? *size : std::min(*size, samples.size()));
  Stopwatch watch;
  const std::unique_ptr<Loss> loss = make_loss(samples, options);
  // A given layer with least-squares weights takes one pass over the rows, and nothing is held out.
  if (options.has_given_layer() && options.refine != Refine::all && loss->is_quadratic() &&
      options.solver == Solver::cholesky && !samples.has_groups() && !options.eval_set) {
    const model::Units units = options.given_layer(samples);
    if (options.progress)
      options.progress(
          0, concat("fitting the weights of ", units.count(), " centres on ", samples.size(), " rows"));
    Fit fit = fit_regression({units}, samples, options, nullptr, executor);
    fit.report.seconds = {{"hidden_layer", 0}, {"weights", watch.lap()}};
    if (!options.has_given_shape()) fit.report.covariance = kCovarianceNames[int(options.covariance)];
    return fit;
  }
  Study study(samples, options.has_encoder() ? plain_encoder(samples) : nullptr, options, *loss, size,
              executor);
  loss->adapt(study);
  Fit fit = select_model(study);
  fit.report.seconds["hidden_layer"] = watch.lap() - fit.report.seconds["weights"];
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
      if (samples.has_labels()) std::copy_n(probabilities(row).end() - row.size(), row.size(), row.begin());
      for (Index o = 0; o < outputs.cols(); ++o)
        sum += samples.weight(first + i) * std::pow(row[o] - targets(i, o), 2);
    }
  }
  return std::sqrt(sum / (samples.total_weight() * samples.n_outputs()));
}

Fit fit_to_target(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  const Index cap = std::min(options.n_centers.value_or(2 * policy::network::kLargestSize), samples.size());
  const double growth = options.refine == Refine::no ? 1.4 : 2;
  std::optional<Fit> best;
  double least = HUGE_VAL;
  for (Index size = std::min<Index>(2, cap);; size = std::min(cap, Index(std::ceil(size * growth)))) {
    Fit fit = fit_size(size, samples, options, executor);
    const Index count = fit.model.units().count();
    const double error = training_rmse(fit.model, samples, executor);
    if (options.progress)
      options.progress(double(size) / cap, concat(count, " centres: training RMSE ", error));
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

// Under a basis that grows, a row that is far out in some feature outweighs all others, in the equations and
// in their validation. Mallows's weights bound its influence.
data::Samples with_bounded_leverage(const data::Samples& samples, const FitOptions& options) {
  constexpr Index kScalingRows = 10'000, kRowsAtOnce = 1 << 12;
  constexpr double kFar = 12;  // deviations
  if (growth(options.basis) == 0 || options.ridge || options.has_fixed_centers() || options.target_error)
    return samples;

  Random random(options.seed);
  const data::Scaling scaling(samples.subsample(kScalingRows, random).features());
  std::vector<double> weights;
  Matrix<double> storage;
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce, checkpoint_current_call()) {
    const Table X = samples.features(first, std::min(kRowsAtOnce, samples.size() - first), storage);
    for (Index i = 0; i < X.rows(); ++i) {
      double distance = kFar;
      for (Index f = 0; f < X.cols(); ++f)
        distance = std::max(distance, std::abs(scaling.standardize(X(i, f), f)));
      weights.push_back(std::max(
          samples.weight(first + i) * std::pow(kFar / distance, 2 + 4 * growth(options.basis)), 1e-300));
    }
  }
  return samples.with_weights(std::move(weights));
}

// A table is fitted in its coordinates, and the model then takes over their encoder.
Fit fit_any_columns(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  if (!options.has_levels() && !samples.has_missing_cells())
    return fit_as_asked(with_bounded_leverage(samples, options), options, executor);
  Stopwatch watch;
  auto [encoder, values, has_scores] =
      learn_coordinates(samples, options, *make_loss(samples, options), executor);
  const double seconds = watch.lap();
  FitOptions inner = options;
  inner.n_numbers = std::ssize(encoder->features()), inner.has_scores = has_scores;
  if (inner.eval_set)
    inner.eval_set = inner.eval_set->with_features(inner.eval_set->encoded(encoder).features());
  Fit fit =
      fit_as_asked(with_bounded_leverage(samples.with_features(std::move(values)), inner), inner, executor);
  Warps warps(*inner.n_numbers);
  for (Index f = 0; f < *inner.n_numbers && fit.model.encoder(); ++f)
    warps[f] = fit.model.encoder()->features()[f].warp;
  fit.model = model::Model(fit.model.units(), fit.model.readout(), executor, encoder->with_warps(warps));
  fit.report.seconds["encoder"] = seconds;
  return fit;
}

Fit fit_in_weight_units(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  if (samples.weights().empty() || options.ridge) return fit_any_columns(samples, options, executor);
  // Unless a ridge is given, only the weights' ratios matter, and their scale could overflow the sums.
  const double unit = std::ranges::max(samples.weights());
  Fit fit = fit_any_columns(samples.in_weight_units(unit), options, executor);
  fit.report.ridge *= unit;
  fit.weight_unit = unit;
  if (options.normalize == Normalize::counts) {
    model::Readout readout = fit.model.readout();
    for (double& count : readout.counts) count *= unit;
    fit.model = model::Model(fit.model.units(), std::move(readout), executor, fit.model.encoder());
  }
  return fit;
}

void validate_held_out(const data::Samples& samples, const FitOptions& options) {
  bool has_two_groups = !samples.has_groups() || options.eval_set;
  for (Index i = 1; i < samples.size() && !has_two_groups; ++i)
    has_two_groups = samples.group(i) != samples.group(0);
  require(has_two_groups,
          "groups must name at least two groups, so that one can be held out, but all rows are in one");
  if (!options.eval_set) return;
  require(options.eval_set->n_features() == samples.n_features(), "eval_set has ",
          options.eval_set->n_features(), " features, but X has ", samples.n_features());
  require(options.eval_set->n_outputs() == samples.n_outputs(), "eval_set has ",
          options.eval_set->n_outputs(), " outputs, but y has ", samples.n_outputs());
}

}  // namespace

Fit fit(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  validate(options, samples.size(), samples.n_features());
  const bool validates = !options.ridge || !options.has_given_layer() || options.refine == Refine::all;
  validate_held_out(samples, options);
  const auto distinct = validates && !samples.has_groups() && options.center_rule != CenterRule::all
                            ? data::without_copies(samples)
                            : std::nullopt;
  Fit fit = fit_in_weight_units(distinct ? *distinct : samples, options, executor);
  if (distinct)
    fit.report.repairs.push_back(concat("copies of rows (", samples.size() - distinct->size(), " of ",
                                        samples.size(), ") were counted as weights"));
  if (options.progress)
    options.progress(1, concat("done: ", fit.report.model, ", ", fit.model.units().count(), " centres"));
  return fit;
}

}  // namespace rbfnet::train
