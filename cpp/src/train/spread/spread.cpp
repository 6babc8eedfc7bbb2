#include "train/spread/spread.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "data/clumps.hpp"
#include "train/readout/validation.hpp"
#include "train/spread/gaps.hpp"
#include "train/spread/noise.hpp"

namespace rbfnet::train {
namespace {

// Few enough to cost a small part of the cheapest fit: one pass over the pairs of a row and a unit.
Index affordable_rows(const model::Model& model, const data::Samples& samples) {
  constexpr Index kLeastRows = 400, kMostRows = 4000, kPairsPerRow = 1 << 14;
  return std::clamp(samples.size() * model.units().count() / kPairsPerRow, kLeastRows, kMostRows);
}

// Anchors resolve gaps only in few dimensions. Their number keeps the spread's cost near the prediction's.
Index anchor_count(const model::Units& units) {
  constexpr Index kPerUnit = 5, kLeast = 48, kMostInSpace = 3072, kMost = 288;
  return std::clamp(kPerUnit * units.count(), kLeast,
                    units.n_features() <= data::kMostSpatialFeatures ? kMostInSpace : kMost);
}

}  // namespace

HeldOut held_out_by(const std::vector<data::Fold>& folds, Matrix<double> residuals) {
  HeldOut held_out{Matrix<double>(residuals.rows(), folds[0].validation.n_features()), residuals,
                   std::move(residuals)};
  Index row = 0;
  std::unordered_set<Index> groups;
  for (const auto& [training, rows] : folds) {
    for (Index i = 0; i < rows.size(); ++i) groups.insert(rows.group(i));
    std::ranges::copy(rows.features().values(), &held_out.X(row, 0));
    for (Index i = 0; i < rows.size(); ++i, ++row)
      for (Index o = 0; o < rows.n_outputs(); ++o)
        held_out.predictions(row, o) = rows.target(i, o) - held_out.residuals(row, o);
  }
  held_out.rows_per_group = double(row) / groups.size();
  return held_out;
}

HeldOut inflated_residuals(const model::Model& model, const data::Samples& samples, double optimism,
                           Executor& executor) {
  Random random(0);
  const data::Samples rows = samples.subsample(affordable_rows(model, samples), random);
  HeldOut held_out{rows.features(), predictions(model, rows, executor), rows.targets(0, rows.size())};
  const std::vector<double> deviations = data::TargetScaling(rows).deviation;
  for (Index i = 0; i < rows.size(); ++i)
    for (Index o = 0; o < rows.n_outputs(); ++o)
      held_out.residuals(i, o) = std::isfinite(optimism)
                                     ? optimism * (held_out.residuals(i, o) - held_out.predictions(i, o))
                                     : deviations[o];
  return held_out;
}

model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const HeldOut& held_out, const Gaps& gaps, Executor& executor) {
  constexpr Index kRowsPerAnchor = 8, kRowsToRefit = 6000;
  const Index n_anchors = anchor_count(model.units());
  Random random(1);
  const data::Samples rows = samples.subsample(
      gaps.refit ? std::max(kRowsToRefit, kRowsPerAnchor * n_anchors) : affordable_rows(model, samples),
      random);
  const data::TargetScaling targets(rows);
  const data::TargetBounds bounds(samples);
  std::vector<model::Spread> outputs;
  for (Index o = 0; o < rows.n_outputs(); ++o)
    outputs.push_back(
        {.noise = 1, .deviation = targets.deviation[o], .least = bounds.least[o], .most = bounds.most[o]});
  model::Uncertainty uncertainty =
      fit_noise(place_anchors(model, rows, n_anchors, executor), std::move(outputs), held_out, executor);
  uncertainty.is_bounded = growth(model.units().basis) == 0 && model.readout().linear.empty();
  fit_gaps(uncertainty, model, rows.subsample(kRowsToRefit, random), gaps, executor);
  return uncertainty;
}

model::Uncertainty measure_uncertainty(const model::Model& model, const data::Samples& samples,
                                       const HeldOut& held_out, const Gaps& gaps, model::Process process,
                                       std::vector<model::Spread> outputs, Executor& executor) {
  constexpr Index kAnchors = 192, kRowsToRefit = 600;
  model::Uncertainty uncertainty =
      fit_noise(place_anchors(model, samples, kAnchors, executor), std::move(outputs), held_out, executor);
  uncertainty.process = std::move(process);
  Random random(1);
  fit_gaps(uncertainty, model, samples.subsample(kRowsToRefit, random), gaps, executor);
  return uncertainty;
}

model::Uncertainty revise_uncertainty(model::Uncertainty before, Index n_rows_before,
                                      const lstsq::NormalEquations& equations,
                                      const data::TargetBounds& bounds, std::span<const double> errors) {
  for (std::size_t o = 0; o < before.outputs.size(); ++o) {
    model::Spread& own = before.outputs[o];
    own.least = bounds.least[o], own.most = bounds.most[o];
    // The squares are about the first rows' middle, which later rows may have left far behind.
    own.deviation =
        std::min(std::sqrt(equations.target_squares[o] / equations.total_weight), (own.most - own.least) / 2);
    const double noise = errors.empty() ? own.noise : std::sqrt(errors[o]);
    // The last figure may rest on held-out rows, so it corrects this one for as long as its rows matter.
    const double correction = noise > 0 ? std::clamp(own.noise / noise, 0.5, 2.0) : 1;
    own.noise = noise * std::pow(correction, std::min(1.0, double(n_rows_before) / equations.n_rows));
  }
  return before;
}

}  // namespace rbfnet::train
