#include "train/init/self_organized.hpp"

#include <cmath>
#include <map>

#include "data/order.hpp"
#include "train/init/centers.hpp"
#include "train/init/covariance.hpp"
#include "train/init/greedy.hpp"
#include "train/init/widths.hpp"
#include "train/policy.hpp"
#include "train/readout/readout.hpp"
#include "train/readout/ridge_path.hpp"

namespace rbfnet::train {
namespace {

using policy::network::kLargestSize, policy::network::kSmallestSize;

constexpr Index kLloydIterations = 30, kInitialIterations = 5;
constexpr Index kRowsPerCluster = 16, kClusteredRows = 5000;  // at least
constexpr Index kRowsPerColumn = 8, kScoredRows = 2000;       // at least; enough to rank widths and sizes

// Layers are scored by least squares. Targets that the loss would not follow far must not lead those scores.
data::Samples with_loss_weights(const data::Samples& rows, const Study& study) {
  if (study.admits_least_squares()) return rows;
  std::vector<double> weights;
  for (Index i = 0; i < rows.size(); ++i) {
    double share = 1;
    for (Index o = 0; o < rows.n_outputs(); ++o) {
      const double target = (rows.target(i, o) - study.targets.origin[o]) / study.targets.spread[o];
      if (target != 0) share = std::min(share, study.loss.newton(target, 0).residual / target);
    }
    weights.push_back(rows.weight(i) * std::max(std::pow(share, 4), 1e-100));
  }
  return rows.with_weights(std::move(weights));
}

}  // namespace

Organizer::Organizer(Study& study, Covariance form)
    : study_(study),
      options_(study.options),
      form_(form),
      shared_(shared_metric(study, form)),
      scored_(study.sample.subsample(
          std::max(kScoredRows,
                   kRowsPerColumn * study.size.value_or(options_.refine == Refine::no ? kLargestSize : 0)),
          study.random)) {
  scored_ = with_loss_weights(scored_, study);
  if (study.needs_folds()) folds_ = study.make_folds(scored_, Random(options_.seed));
  if (options_.has_fixed_centers()) return;
  model::Units anchored = shared_;
  anchored.centers = Matrix<double>(View<const double>{study.scaling.origin.data(), 1, study.X.cols()});
  coordinates_ = model::metric_coordinates(anchored, study.X, study.executor);
}

model::Units Organizer::place(Index size, Index n_iterations) const {
  if (options_.has_fixed_centers())
    return with_centers(shared_, options_.centers.empty() ? study_.all.features() : options_.centers, study_,
                        form_);
  // Too few rows may hold too few distinct ones, and then all are looked at.
  for (Index most = std::max(kClusteredRows, kRowsPerCluster * size) * (n_iterations / kInitialIterations);;
       most = study_.X.rows()) {
    const auto rows = study_.random.sample(study_.X.rows(), most);
    Matrix<double> centers = place_centers(Table(study_.X).gather(rows), Table(coordinates_).gather(rows),
                                           study_.sample.select(rows).weights(), options_.center_rule, size,
                                           n_iterations, study_.random, study_.executor);
    if (centers.rows() == size || most >= study_.X.rows())
      return with_centers(shared_, std::move(centers), study_, form_);
  }
}

Organizer::Candidate Organizer::organize(Index size, const Candidate* smaller) const {
  const Candidate candidate = with_widths(place(size, kLloydIterations), smaller);
  if (options_.center_rule != CenterRule::greedy) return candidate;
  // Greedy selection needs a width before it has centres, and takes the one that suited k-means.
  std::vector<double> ratios;
  for (Index j = 0; j < candidate.units.sigma.rows(); ++j)
    ratios.push_back(candidate.units.width(j, 0) / shared_.width(0, 0));
  Matrix<double> chosen =
      greedy_centers(widened(shared_, data::median(ratios)), candidate.units.count(), study_);
  return with_widths(with_centers(shared_, std::move(chosen), study_, form_), &candidate);
}

model::Units Organizer::initial_units(Index size) const {
  if (options_.center_rule == CenterRule::greedy) return organize(size);
  const model::Units units = place(size, kInitialIterations);
  if (options_.has_given_widths() || options_.width_rule != WidthRule::automatic)
    return with_widths(units, nullptr).units;
  return widened(units, neighbor_distances(units, 3, study_.executor));
}

Organizer::Candidate Organizer::with_widths(const model::Units& units, const Candidate* smaller) const {
  if (options_.has_given_widths()) return {units};
  switch (options_.width_rule) {
    case WidthRule::max_distance:
      return {widened(units, diameter(units, study_.executor) / std::sqrt(2.0 * units.count()))};
    case WidthRule::neighbors:
      return {widened(units, neighbor_distances(units, options_.n_neighbors, study_.executor))};
    default: return search_width(units, smaller);
  }
}

// Widths run from well below the centres' spacing to where every unit is nearly flat.
Organizer::Candidate Organizer::search_width(const model::Units& units, const Candidate* smaller) const {
  const double spacing = data::median(neighbor_distances(units, 2, study_.executor)),
               span = diameter(units, study_.executor);
  if (traits(options_.basis).is_scale_free) return {widened(units, span)};
  const int lowest = -6, highest = int(2 * std::log2(16 * span / spacing));
  const auto at_step = [&](int step) { return widened(units, spacing * std::exp2(step / 2.0)); };
  std::map<int, double> errors;
  int best = 0;
  const auto improves = [&](int step) {
    if (step < lowest || step > highest || errors.contains(step)) return false;
    // On few rows scores are noisy, and a narrower, more wrinkled regression has to win by more.
    errors[step] =
        error_of(at_step(step)) * (1 + 0.5 * (!scored_.has_labels()) * (highest - step) / scored_.size());
    const bool is_best = !errors.contains(best) || errors[step] < errors[best];
    if (is_best) best = step;
    return is_best;
  };
  // The error can have one minimum at a spacing or two, and another near the data's own size.
  improves(1);
  if (smaller) {
    improves(std::min(smaller->step, highest));
  } else {
    for (const int step : {4, highest - 10, highest - 6}) improves(step);
    while (improves(best + 2) || improves(best - 2)) continue;
  }
  while (improves(best + 1) || improves(best - 1)) continue;
  return {at_step(best), errors[best], best};
}

double Organizer::error_of(const model::Units& units) const {
  constexpr Index kRowsWhereTailsMatter = 100;
  const auto degree =
      options_.degree || scored_.size() <= kRowsWhereTailsMatter ? options_.degree : plain_degree(options_);
  if (!folds_.empty())
    return study_.targets.total_variance() *
           validate_least_squares({&units, 1}, degree.value_or(plain_degree(options_)), folds_, study_)
               .losses.mean();
  return ReadoutProblem(units, scored_, options_, degree, options_.ridge, true, study_.executor)
      .balanced_error();
}

model::Units Organizer::organize_any_size(double needed_gain) const {
  const double gain = std::max(needed_gain, 1 + 1 / std::sqrt(scored_.size() + 100.0));
  const Index patience = needed_gain > 1 ? 1 : 2;
  Candidate best, last;
  for (Index size = kSmallestSize, failures = 0; size <= kLargestSize && failures < patience; size *= 2) {
    last = organize(size, size == kSmallestSize ? nullptr : &last);
    if (std::isinf(last.error)) last.error = error_of(last.units);
    study_.say("placed ", last.units.count(), " centres");
    // While little has been learned in few features, the target may just be finer than the network.
    const bool may_be_finer = best.error > 0.3 * study_.targets.total_variance() && study_.X.cols() <= 3 &&
                              4 * size < scored_.size();
    const bool has_gained = size == kSmallestSize || gain * last.error < best.error;
    failures = has_gained || may_be_finer || size <= 4 * kSmallestSize ? 0 : failures + 1;
    if (has_gained || (needed_gain > 1 && last.error < 0.98 * best.error)) best = last;
    if (last.units.count() < size) break;
  }
  return best.units;
}

}  // namespace rbfnet::train
