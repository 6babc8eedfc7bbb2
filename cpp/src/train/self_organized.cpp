#include "train/self_organized.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "train/centers.hpp"
#include "train/covariance.hpp"
#include "train/greedy.hpp"
#include "train/readout.hpp"
#include "train/widths.hpp"

namespace rbfnet {
namespace {

constexpr Index kLloydIterations = 50;
constexpr Index kSmallestSize = 12, kLargestSize = 768;
constexpr Index kScoredRows = 6000;  // at least; enough to rank widths and sizes

struct Candidate {
  Units units;
  double error = std::numeric_limits<double>::infinity();  // leave-one-out, squared
  double spacings = 1;                                     // the width, in distances between neighbouring centres
};

// For these bases a width only rescales the weights.
bool is_scale_free(Basis basis) { return basis == Basis::linear || basis == Basis::cubic || basis == Basis::quintic; }

class Organizer {
 public:
  Organizer(Study& study, Index most_centers)
      : study_(study), options_(study.options), shared_(shared_metric(study)),
        scored_(study.sample.subsample(std::max(kScoredRows, 4 * most_centers), study.random)) {
    if (options_.has_fixed_centers()) return;
    Units anchored = shared_;
    anchored.centers = Matrix<double>(View<const double>{study.scaling.origin.data(), 1, study.X.cols()});
    coordinates_ = metric_coordinates(anchored, study.X, study.executor);
  }

  // A `previous` candidate of another size says where to start looking for the width.
  Candidate organize(Index size, const Candidate* previous) const {
    Candidate candidate = with_widths(with_centers(shared_, centers(size), study_), previous);
    if (options_.center_rule != CenterRule::greedy) return candidate;
    // Greedy selection needs a width before it has centres, and takes the one that suited k-means.
    const Units probe = candidate.units;
    const double factor = options_.has_given_widths() || is_local(options_.covariance) ? 1 : typical_ratio(probe);
    Matrix<double> chosen = greedy_centers(widened(shared_, factor), probe.count(), study_);
    return with_widths(with_centers(shared_, std::move(chosen), study_), &candidate);
  }

  double error_of(const Units& units) const {
    const auto score = ReadoutProblem(units, scored_, options_, study_.executor).score();
    return score ? score->loo_error : ReadoutProblem(units, scored_, with_automatic_ridge(), study_.executor).score()->loo_error;
  }

 private:
  Matrix<double> centers(Index size) const {
    if (!options_.centers.empty()) return options_.centers;
    if (options_.center_rule == CenterRule::all) return study_.all.features();
    return place_centers(study_.X, coordinates_, study_.sample.weights(), options_.center_rule, size, kLloydIterations, study_.random, study_.executor);
  }

  FitOptions with_automatic_ridge() const {
    FitOptions options = options_;
    options.ridge.reset();
    return options;
  }

  double typical_ratio(const Units& units) const {
    std::vector<double> ratios;
    for (Index j = 0; j < units.sigma.rows(); ++j) ratios.push_back(units.width(j, 0) / shared_.width(0, 0));
    return median(ratios);
  }

  Candidate with_widths(const Units& units, const Candidate* previous) const {
    Executor& executor = study_.executor;
    if (options_.has_given_widths()) return {units};
    switch (options_.width_rule) {
      case WidthRule::max_distance: return {widened(units, diameter(units, executor) / std::sqrt(2.0 * units.count()))};
      case WidthRule::neighbors: return {widened(units, neighbor_distances(units, options_.n_neighbors, executor))};
      default: return search_width(units, previous);
    }
  }

  // Widths lie on a grid of half octaves, from below the centres' spacing to where every unit is nearly flat.
  Candidate search_width(const Units& units, const Candidate* previous) const {
    const double spacing = median(neighbor_distances(units, 2, study_.executor));
    const double span = diameter(units, study_.executor);
    if (is_scale_free(options_.basis)) return {widened(units, span)};
    const int lowest = -6, highest = int(2 * std::log2(16 * span / spacing));
    std::map<int, double> errors;
    int best = 0;
    const auto try_step = [&](int step) {
      if (step < lowest || step > highest || errors.contains(step)) return false;
      errors[step] = error_of(widened(units, spacing * std::exp2(step / 2.0)));
      const bool is_best = !errors.contains(best) || errors[step] < errors[best];
      if (is_best) best = step;
      return is_best;
    };
    if (previous) try_step(std::min(highest, int(std::lround(2 * std::log2(previous->spacings)))));
    // The error can have a minimum at a few spacings and another at the data's own size.
    for (const int step : {0, 2, 4, highest - 10, highest - 6})
      if (!previous || step == 2) try_step(step);
    for (const int stride : {2, 1})
      while (try_step(best + stride) || try_step(best - stride)) continue;
    const double spacings = std::exp2(best / 2.0);
    return {widened(units, spacing * spacings), errors[best], spacings};
  }

  Study& study_;
  const FitOptions& options_;
  Units shared_;
  Samples scored_;
  Matrix<double> coordinates_;
};

}  // namespace

Units self_organize(Study& study, std::optional<Index> size) {
  const Organizer organizer(study, size.value_or(kLargestSize));
  if (size) return organizer.organize(*size, nullptr).units;

  // A larger network has to beat the best so far by more than the scores' own noise.
  const double gain = 1 - 1 / std::sqrt(double(std::min(study.sample.size(), kScoredRows)) + 100);
  Candidate best, last;
  double first_error = 0;
  for (Index m = kSmallestSize, failures = 0; m <= kLargestSize && failures < 2; m *= 2) {
    last = organizer.organize(m, m == kSmallestSize ? nullptr : &last);
    if (std::isinf(last.error)) last.error = organizer.error_of(last.units);
    study.say(last.units.count(), " centres: leave-one-out RMSE ", std::sqrt(last.error / study.sample.n_outputs()));
    if (m == kSmallestSize) first_error = last.error;
    if (m == kSmallestSize || last.error < gain * best.error) {
      best = last, failures = 0;
    } else if (best.error < 0.8 * first_error || m * 16 > study.sample.size()) {
      ++failures;  // until something has been learned, the target may just be finer than the network
    }
    if (last.units.count() < m) break;
  }
  return best.units;
}

}  // namespace rbfnet
