#include "train/spread/gaps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cluster/kmeans.hpp"
#include "cluster/rows.hpp"
#include "data/clumps.hpp"
#include "data/distinct.hpp"
#include "data/order.hpp"
#include "train/spread/parts.hpp"

namespace rbfnet::train {
namespace {

// The RMS derivative of each output, in its deviations, by each feature: k × d.
Matrix<double> typical_slopes(const model::Model& model, const data::Samples& rows, Executor& executor) {
  const Index k = model.n_outputs(), d = model.n_features();
  Random random(0);
  const Matrix<double> X = rows.subsample(std::clamp<Index>(1000 / k, 12, 96), random).features();
  Matrix<double> values(X.rows(), k), gradients(X.rows(), k * d), slopes(k, d);
  model.differentiate<double>(X, values.view(), gradients.view(), executor);
  const data::TargetScaling targets(rows);
  for (Index j = 0; j < k * d; ++j) {
    std::vector<double> sizes = data::column(gradients, j);
    const double largest = std::abs(std::ranges::max(sizes, {}, [](double x) { return std::abs(x); }));
    for (double& size : sizes) size /= largest;
    slopes.values()[j] =
        std::isnormal(largest) ? largest / targets.unit(j / d) * std::sqrt(dot(sizes, sizes) / X.rows()) : 0;
  }
  return slopes;
}

struct GapErrors {
  std::vector<double> distances;  // of each held-out row from the anchors that stayed
  Matrix<double> residuals;
};

// Those of the clusters, of the levels and of the tracks.
std::array<GapErrors, 3> hold_out_gaps(const model::Units& anchors, const data::Samples& rows,
                                       const Gaps& gaps, Executor& executor) {
  constexpr Index kSinglesApart = 13;
  // Nothing holds a fit beside a level or a track either, so the error of one that is held out is reached
  // well inside the gap.
  constexpr double kReaches[] = {1, 0.35, 0.5};
  const Matrix<double> X = rows.features();
  const std::vector<model::Nearest> nearest = model::nearest_units(anchors, X, executor);
  const std::vector<Part> kinds[] = {cluster_parts(anchors, nearest, executor), level_parts(anchors, X),
                                     track_parts(X, executor)};
  std::array<GapErrors, 3> errors;
  std::vector<data::Fold> folds;
  for (int kind = 0; kind < 3; ++kind) {
    for (const Part& part : kinds[kind]) {
      std::vector<Index> inside, outside, staying, votes(anchors.count());
      // Single groups, held out here and there, show what the refit's error is without a gap.
      for (const Index i : Random(0).permutation(rows.size())) {
        (part[i] || (rows.has_groups() ? rows.group(i) : i) % kSinglesApart == 1 ? inside : outside)
            .push_back(i);
        votes[nearest[i].unit] += part[i] ? -1 : 1;
      }
      for (Index j = 0; j < anchors.count(); ++j)
        if (votes[j] > 0) staying.push_back(j);
      if (inside.empty() || outside.empty() || staying.empty()) continue;
      folds.push_back({rows.select(outside), rows.select(inside)});
      for (const model::Nearest& each :
           model::nearest_units(some_of(anchors, staying), Table(X).gather(inside), executor))
        errors[kind].distances.push_back(std::sqrt(each.square) * kReaches[kind]);
    }
  }
  const Matrix<double> all = folds.empty() ? Matrix<double>() : gaps.refit(folds);
  if (all.empty()) return {};
  const double* next = all.data();
  for (auto& [distances, residuals] : errors) {
    residuals = Matrix<double>(View<const double>{next, std::ssize(distances), rows.n_outputs()});
    next += residuals.size();
  }
  return errors;
}

// The likeliest variogram for the errors in bins of distance. A bin counts by the variance that would cover
// it, and the refits have a noise of their own, since they saw fewer rows.
model::Spread fit_variogram(const model::Spread& spread, double radius, const std::vector<double>& distances,
                            View<const double> residuals, bool has_many_gaps) {
  constexpr Index kBins = 8;
  const Index n = residuals.rows;
  std::vector<std::pair<double, double>> rows, bins;
  for (Index i = 0; i < n; ++i)
    rows.emplace_back(std::max(distances[i] - radius, 0.0), std::pow(residuals(i, 0) / spread.deviation, 2));
  std::ranges::sort(rows);
  for (Index bin = 0; bin < kBins; ++bin) {
    const Index first = bin * n / kBins, end = (bin + 1) * n / kBins;
    std::vector<double> squares;
    for (Index i = first; i < end; ++i) squares.push_back(rows[i].second);
    if (end > first)
      bins.emplace_back(rows[(first + end) / 2].first,
                        std::min(data::quantile(squares, 0.9) / (1.645 * 1.645), 1.0));
  }
  model::Spread best{0, 0}, tried = best;
  if (bins.empty() || !(bins.back().first > 0)) return best;
  const double reach = bins.back().first,
               noise = std::max(std::pow(spread.noise / spread.deviation, 2), 1e-30);
  constexpr double kShares[][3] = {{1, 0, 0}, {0.3, 0.7, 0}, {0, 1, 0}, {0, 0.3, 0.7}, {0, 0.05, 0.95}};
  const double nearest = std::max(noise, bins.front().second);
  double least = HUGE_VAL;
  for (double at_reach = nearest / 100; at_reach < 100; at_reach *= 1.6) {
    // Gaps of one width cannot tell the shape, and the steep ones would promise too much of narrower gaps.
    for (const auto& [linear, quadratic, quartic] : std::span(kShares).first(has_many_gaps ? 5 : 2)) {
      tried.linear = linear * at_reach / reach;
      tried.quadratic = quadratic * at_reach / std::pow(reach, 2);
      tried.quartic = quartic * at_reach / std::pow(reach, 4);
      for (const double own_noise : {0.6 * nearest, nearest, 1.5 * nearest}) {
        double product = 1, cost = 0;
        for (const auto& [h, variance] : bins) {
          const double expected = own_noise + tried.variogram(h);
          product *= expected, cost += variance / expected;
        }
        if ((cost += std::log(product)) < least) least = cost, best = tried;
      }
    }
  }
  return best;
}

// The noise was measured on rows like these. Where a steep variogram would widen their own bands much, the
// radius grows to take them in.
void widen_radius(model::Uncertainty& uncertainty, std::vector<double> distances) {
  constexpr double kMostLost = 0.02;  // of the mean log score
  constexpr Index kSteps = 40;
  std::ranges::sort(distances);
  const Index n = std::ssize(distances);
  const auto loss = [&] {
    double sum = 0;
    for (const model::Spread& spread : uncertainty.outputs)
      for (Index step = 1; step <= kSteps && spread.noise > 0; ++step)
        if (const double h = distances[ceil_div(step * n, kSteps + 1) - 1] - uncertainty.radius; h > 0)
          sum += std::log1p(std::pow(spread.deviation / spread.noise, 2) * spread.variogram(h)) / 2;
    return sum / (kSteps * uncertainty.outputs.size());
  };
  for (const double share : {0.85, 0.92, 0.96, 0.99})
    if (loss() > kMostLost) uncertainty.radius = data::quantile(distances, share);
}

}  // namespace

model::Units place_anchors(const model::Model& model, const data::Samples& rows, Index count,
                           Executor& executor) {
  constexpr Index kRowsPerAnchor = 4, kIterations = 2;
  constexpr double kLeastRelevance = 0.1, kFarOut = 1e6;
  const Matrix<double> all = rows.features(), X = Table(all).gather(data::DistinctRows(all).firsts);
  const data::Scaling scaling(X);
  const Matrix<double> slopes = typical_slopes(model, rows, executor);
  const Index d = X.cols();
  std::vector<double> relevance(d);
  for (Index j = 0; j < slopes.size(); ++j)
    if (!scaling.is_constant[j % d])
      relevance[j % d] = std::max(relevance[j % d], slopes.values()[j] * scaling.spread[j % d]);
  const double most = std::ranges::max(relevance);
  Matrix<double> sigma(1, d), coordinates = scaling.standardize(X);
  for (Index f = 0; f < d; ++f) {
    const double weight = std::isnormal(most) && !scaling.is_constant[f]
                              ? std::max({relevance[f] / most, kLeastRelevance, 1.0 / d})
                              : 1;
    sigma(0, f) = scaling.spread[f] / weight;
    for (Index i = 0; i < X.rows(); ++i)
      coordinates(i, f) = std::clamp(weight * coordinates(i, f), -kFarOut, kFarOut);
  }
  count = std::clamp<Index>(X.rows() / kRowsPerAnchor, 1, count);
  const cluster::KMeansOptions options{.n_clusters = count,
                                       .max_iter = kIterations,
                                       .init = Table(coordinates).gather(Random(0).sample(X.rows(), count))};
  const cluster::Clustering clusters = cluster::kmeans(coordinates, options, executor);
  Matrix<double> means(count, d);
  std::vector<double> sizes(count);
  for (Index i = 0; i < X.rows(); ++i)
    cluster::absorb(means.row(clusters.labels[i]), sizes[clusters.labels[i]], X.row(i), 1.0);
  std::vector<Index> kept;
  for (Index j = 0; j < count; ++j)
    if (sizes[j] >= std::min<Index>(2, X.rows())) kept.push_back(j);
  return {Table(means).gather(kept), std::move(sigma)};
}

void fit_gaps(model::Uncertainty& uncertainty, const model::Model& model, const data::Samples& rows,
              const Gaps& gaps, Executor& executor) {
  constexpr double kInside = 0.75;  // of the rows, whose spread is their noise alone
  constexpr double kReach = 3;      // times the data's RMS radius, at which any model is half in doubt
  const model::Units& anchors = uncertainty.anchors->units();
  const Matrix<double> X = rows.features();
  const Matrix<double> slopes =
      gaps.refit || gaps.is_rigid ? Matrix<double>() : typical_slopes(model, rows, executor);
  const Matrix<double> measures = uncertainty.anchors->measure(X, false, executor);
  uncertainty.radius = data::quantile({measures.row(0).begin(), measures.row(0).end()}, kInside);
  const data::Scaling scaling(X);
  double extent = 0;
  for (Index f = 0; f < X.cols(); ++f)
    extent += scaling.is_constant[f] ? 0 : std::pow(scaling.spread[f] / anchors.sigma(0, f), 2);
  const auto errors = gaps.refit ? hold_out_gaps(anchors, rows, gaps, executor) : std::array<GapErrors, 3>();
  executor.for_each(rows.n_outputs(), 1e6 * rows.n_outputs(), [&](Index o) {
    model::Spread& spread = uncertainty.outputs[o];
    // A process's posterior rises by itself.
    if (extent > 0 && !uncertainty.process) spread.quartic = std::pow(kReach * kReach * extent, -2);
    for (Index f = 0; f < slopes.cols(); ++f)
      if (!scaling.is_constant[f])
        spread.quadratic += std::pow(slopes(o, f) * anchors.sigma(0, f), 2) / X.cols();
    for (const auto& [distances, residuals] : errors) {
      if (distances.empty() || spread.deviation == 0) continue;
      const model::Spread fitted =
          fit_variogram(spread, uncertainty.radius, distances, residuals.view().col_range(o, 1),
                        &distances == &errors[0].distances);
      for (const auto term : {&model::Spread::linear, &model::Spread::quadratic, &model::Spread::quartic})
        spread.*term = std::max(spread.*term, fitted.*term);
    }
  });
  // In space, queries lie between the rows. In a table they are like the rows.
  if (X.cols() > data::kMostSpatialFeatures)
    widen_radius(uncertainty, {measures.row(0).begin(), measures.row(0).end()});
}

}  // namespace rbfnet::train
