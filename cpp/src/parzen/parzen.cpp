#include "parzen/parzen.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/clumps.hpp"
#include "data/scaling.hpp"
#include "optimize/lbfgs.hpp"
#include "parzen/leave_one_out.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "train/encoder/plain.hpp"
#include "train/encoder/warps.hpp"
#include "train/policy.hpp"

namespace rbfnet::parzen {
namespace {

using LogWidths = std::vector<double>;  // one for each feature that varies, in its deviations

constexpr double kFarOut =
    1e4;  // deviations, beyond which a value would cost expanded distances their digits
constexpr double kMaxLogWidth = 15;  // narrower widths would too

Index n_values(const data::Samples& samples) { return samples.n_classes().value_or(samples.n_outputs()); }

Points as_points(const data::Samples& samples) {
  const Index n = samples.size();
  Points points;
  points.X = samples.features();
  points.values = samples.has_labels() ? Matrix<double>(n, *samples.n_classes()) : samples.targets(0, n);
  CancellationPoll poll;
  for (Index i = 0; i < n; ++i, poll()) {
    if (samples.has_labels()) points.values(i, samples.label(i)) = 1;
    points.weights.push_back(samples.weight(i));
  }
  return points;
}

// A twin left behind would predict a point perfectly and drive the width to 0, so twins become one point.
// They stay apart on a lattice, where new rows will fall on the same places.
Grouping group_twins(const Points& points, bool by_values, Executor& executor) {
  Grouping groups = group_copies(points, by_values);
  const Points distinct = pool(points, groups);
  if (2 * distinct.size() < points.size() && data::is_lattice(distinct.X)) return singletons(points.size());
  const Grouping clumps = data::find_clumps(data::Scaling(distinct.X).standardize(distinct.X), executor);
  if (clumps.empty()) return groups;
  const Matrix<double> numbers(View<const Index>{clumps.data(), distinct.size(), 1});
  const Grouping twins = group_copies({numbers, distinct.values, {}}, by_values);
  for (Index& group : groups) group = twins[group];
  return groups;
}

// If no feature varies, the first stands in, so that there is something to measure.
std::vector<Index> varying_features(const data::Scaling& scaling) {
  std::vector<Index> features;
  for (Index f = 0; f < std::ssize(scaling.spread); ++f)
    if (!scaling.is_constant[f]) features.push_back(f);
  if (features.empty()) features.push_back(0);
  return features;
}

LogWidths shifted(LogWidths widths, double octaves) {
  for (double& width : widths) width += octaves * std::numbers::ln2;
  return widths;
}

struct Candidate {
  LogWidths widths;
  data::Losses losses{};
  Grouping groups{};
};

// The best multiple of some widths: down by octaves from where all units are nearly flat, then by less.
Candidate best_multiple(const ParzenError& error, const LogWidths& shape, Executor& executor) {
  constexpr double kTie = 1e-4, kLevel = 1e-3, kExact = 1e-12, kWideGap = 4, kClearRise = 1.03,
                   kOverlap = 0.5;
  // Among d features, squared distances differ by about √d.
  const double widest = 2 + std::log2(shape.size()) / 4 - std::ranges::min(shape) / std::numbers::ln2;
  Candidate best{shifted(shape, widest)};
  double best_octave = widest;
  const auto attempt = [&](double octave) {
    ParzenError::Score score = error.evaluate(shifted(shape, octave), false, executor);
    if (score.losses.mean() < (1 - kTie) * best.losses.mean()) {
      best = {shifted(shape, octave), score.losses};
      best_octave = octave;
    }
    return score;
  };
  const double first = attempt(widest).losses.mean();
  double last = first;
  for (int step = 1; step < kMaxLogWidth / std::numbers::ln2 && last > kExact * first; ++step) {
    const ParzenError::Score score = attempt(widest - step);
    const double loss = score.losses.mean();
    // Once the nearest unit decides alone, nothing changes any more.
    const bool has_settled = std::abs(loss - last) < kLevel * loss && score.typical_gap > kWideGap;
    // A rise settles nothing while units overlap widely, since the target may have finer features.
    if (has_settled || (loss > kClearRise * best.losses.mean() && score.typical_gap > kOverlap)) break;
    last = loss;
  }
  for (const double step : {0.5, 0.25}) {
    const double middle = best_octave;
    attempt(middle + step);
    if (best_octave == middle) attempt(middle - step);
  }
  return best;
}

// A width for each feature, by descent on the error of `points` among themselves.
LogWidths learn_widths(const Points& points, Executor& executor) {
  constexpr Index kIterations = 15;
  const Index n = points.size(), d = points.X.cols();
  const Grouping all = singletons(n);
  const ParzenError error(points, all, all);
  const auto penalized_error = [&](std::span<const double> widths, std::span<double> gradient) {
    if (!std::ranges::all_of(widths, [](double width) { return std::abs(width) < kMaxLogWidth; }))
      return HUGE_VAL;
    const ParzenError::Score score = error.evaluate(widths, true, executor);
    // A normal prior of deviation 1 on the logarithms' differences, beside a likelihood of loss^(−n/2).
    const double mean = std::accumulate(widths.begin(), widths.end(), 0.0) / d, loss = score.losses.mean();
    double penalty = 1;
    for (const double width : widths) penalty += std::pow(width - mean, 2) / n;
    for (Index f = 0; f < d; ++f)
      gradient[f] = penalty * score.gradient[f] + loss * 2 * (widths[f] - mean) / n;
    return penalty * loss;
  };
  LogWidths widths = best_multiple(error, LogWidths(d), executor).widths;
  optimize::minimize({.function = penalized_error, .max_iterations = kIterations}, widths, executor);
  return widths;
}

// Chooses the widths and the clusters that the options leave open.
class ParzenSearch {
 public:
  ParzenSearch(const data::Samples& samples, const Grouping& twins, const ParzenOptions& options,
               Executor& executor)
      : options_(options),
        has_classes_(samples.has_labels()),
        executor_(executor),
        raw_(pool(as_points(samples), twins)),
        scaling_(raw_.X),
        features_(varying_features(scaling_)),
        points_(standardized()) {}

  Candidate choose() const {
    if (options_.sigma.empty()) return choose_widths();
    LogWidths widths;
    for (const Index f : features_)
      widths.push_back(std::log(options_.sigma(0, f % options_.sigma.cols()) / scaling_.spread[f]));
    Grouping groups = group(widths);
    return {widths, {}, std::move(groups)};
  }

  Points units(const Candidate& candidate) const { return pool(raw_, candidate.groups); }

  Matrix<double> sigma(const Candidate& candidate) const {
    Matrix<double> sigma(1, raw_.X.cols(), data::Scaling::kIgnored);
    for (Index f = 0; f < n_features(); ++f)
      sigma(0, features_[f]) = scaling_.spread[features_[f]] * std::exp(candidate.widths[f]);
    return sigma;
  }

 private:
  Index n_features() const { return std::ssize(features_); }

  Points standardized() const {
    Points points{Matrix<double>(raw_.size(), n_features()), raw_.values, raw_.weights};
    CancellationPoll poll;
    for (Index i = 0; i < points.size(); ++i, poll(n_features()))
      for (Index f = 0; f < n_features(); ++f)
        points.X(i, f) =
            std::clamp(scaling_.standardize(raw_.X(i, features_[f]), features_[f]), -kFarOut, kFarOut);
    if (!has_classes_) points.values = data::Scaling(raw_.values).standardize(std::move(points.values));
    return points;
  }

  Grouping group(const LogWidths& widths) const {
    if (!options_.n_centers) return singletons(points_.size());
    Points scaled = points_;
    const double narrowest = std::ranges::min(widths);
    for (Index f = 0; f < n_features(); ++f) {
      const double factor = std::exp(narrowest - widths[f]);
      for (Index i = 0; i < scaled.size(); ++i) scaled.X(i, f) *= factor;
    }
    return group_clusters(scaled, *options_.n_centers, has_classes_, Random(options_.seed), executor_);
  }

  Candidate with_shape(const LogWidths& shape, std::span<const Index> queries) const {
    Grouping groups = group(shape);
    Candidate candidate = best_multiple(ParzenError(points_, groups, queries), shape, executor_);
    candidate.groups = std::move(groups);
    return candidate;
  }

  // How many points to learn each feature's width from: 0 if they would be too few.
  Index n_learners() const {
    constexpr double kWork = 1.5e8,
                     kWorkPerPair = 40;  // of one evaluation, and of a pair beside its features and values
    constexpr Index kLeast = 30, kLeastPerFeature = 4;
    const Index affordable = Index(std::sqrt(kWork / (n_features() + points_.values.cols() + kWorkPerPair)));
    const Index count = std::min(2 * points_.size() / 3, affordable);
    return n_features() > 1 && count >= std::max(kLeast, kLeastPerFeature * n_features()) ? count : 0;
  }

  Candidate choose_widths() const {
    constexpr Index kPairs = 8'000'000, kLeastQueries = 1000, kMostQueries = 4000;
    const Index n = points_.size(), m = std::min(n, options_.n_centers.value_or(n));
    if (n == 1) return {LogWidths(n_features()), {}, singletons(1)};
    const Index n_queries = std::min(n, std::clamp(kPairs / m, kLeastQueries, kMostQueries));
    const std::vector<Index> drawn = Random(options_.seed).sample(n, n_queries + n_learners());
    const auto queries = std::span(drawn).first(n_queries), learners = std::span(drawn).last(n_learners());
    Candidate plain = with_shape(LogWidths(n_features()), queries);
    if (learners.empty()) return plain;
    Candidate learned = with_shape(learn_widths(points_.select(learners), executor_), queries);
    // The learned widths have to win on the queries that they have not seen.
    for (Candidate* candidate : {&plain, &learned})
      candidate->losses.rows.resize(drawn.size() - learners.size());
    return learned.losses.beat(plain.losses, 0.5) ? learned : plain;
  }

  const ParzenOptions& options_;
  bool has_classes_;
  Executor& executor_;
  Points raw_;
  data::Scaling scaling_;
  std::vector<Index> features_;
  Points points_;  // standardised, over those features
};

void validate(const ParzenOptions& options, const data::Samples& samples) {
  const Index d = samples.n_features();
  for (const double width : options.sigma.values())
    require(width > 0 && std::isfinite(width), "sigma must be positive and finite, but has the value ",
            width);
  if (options.n_centers && samples.has_labels())
    require(*options.n_centers >= samples.n_classes(), "n_centers must be at least the number of classes, ",
            *samples.n_classes(), ", but is ", *options.n_centers);
  constexpr double kCopiesAtOnce = 6;
  require_memory(kCopiesAtOnce * sizeof(double) * samples.size() * (d + n_values(samples)),
                 concat("a Parzen network on ", samples.size(), " rows with ", n_values(samples), " outputs"),
                 "use fewer rows");
  constexpr double kLargest = 1e290;  // leaves room to sum over all rows
  if (samples.has_labels()) return;
  const data::TargetBounds bounds(samples);
  const double largest = std::max(std::ranges::max(bounds.most), -std::ranges::min(bounds.least));
  require(largest <= kLargest, "y must stay within ±", kLargest, ", but reaches ", largest);
}

model::Model as_model(Points points, Matrix<double> sigma, const data::Samples& samples,
                      data::Encoder::Pointer encoder, Executor& executor) {
  model::Readout readout{.weights = std::move(points.values), .bias = {}, .normalize = true};
  if (std::ranges::count(points.weights, 1.0) < points.size()) readout.counts = std::move(points.weights);
  readout.bias.resize(readout.weights.cols());
  readout.ranges =
      samples.has_labels() ? std::vector(*samples.n_classes(), 1.0) : data::TargetBounds(samples).ranges();
  return model::Model({std::move(points.X), std::move(sigma)}, std::move(readout), executor,
                      std::move(encoder));
}

}  // namespace

model::Model fit_parzen(const data::Samples& samples, const ParzenOptions& options, Executor& executor) {
  validate(options, samples);
  if (!options.sigma.empty() && !options.n_centers)
    return as_model(as_points(samples), options.sigma, samples, nullptr, executor);
  const Grouping twins = group_twins(as_points(samples), samples.has_labels() && options.n_centers, executor);
  std::vector<data::Encoder::Pointer> encoders{nullptr};
  if (options.sigma.empty() && options.warps) {
    const train::Warps warps = train::normalizing_warps(samples.features(), samples.n_features(), executor);
    if (!warps.empty()) encoders.push_back(train::plain_encoder(samples)->with_warps(warps));
  }
  std::optional<model::Model> best;
  data::Losses least;
  for (const data::Encoder::Pointer& encoder : encoders) {
    const data::Samples encoded = samples.encoded(encoder);
    const ParzenSearch search(encoded, twins, options, executor);
    const Candidate choice = search.choose();
    if (best && !choice.losses.beat(least, train::policy::kMargin)) continue;
    least = choice.losses;
    best = as_model(options.n_centers ? search.units(choice) : as_points(encoded),
                    options.sigma.empty() ? search.sigma(choice) : options.sigma, samples, encoder, executor);
  }
  return std::move(*best);
}

}  // namespace rbfnet::parzen
