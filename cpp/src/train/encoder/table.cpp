#include "train/encoder/table.hpp"

#include <array>
#include <cmath>

#include "data/order.hpp"
#include "linalg/product.hpp"
#include "linalg/spectrum.hpp"
#include "train/encoder/interactions.hpp"
#include "train/encoder/plain.hpp"
#include "train/encoder/warps.hpp"
#include "train/loss/loss.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::table;

Effect fixed_effect(std::vector<double> values) { return {values, std::vector(Effect::kFolds, values)}; }

Effect combination(std::span<const Effect* const> effects, std::span<const double> factors) {
  Effect sum = fixed_effect(std::vector<double>(effects[0]->values.size()));
  for (std::size_t e = 0; e < effects.size(); ++e) {
    for (std::size_t j = 0; j < sum.values.size(); ++j) {
      sum.values[j] += factors[e] * effects[e]->values[j];
      for (Index f = 0; f < Effect::kFolds; ++f)
        sum.without_fold[f][j] += factors[e] * effects[e]->without_fold[f][j];
    }
  }
  return sum;
}

// The corners of a regular simplex, by Helmert's contrasts, so that no two levels start nearer than others.
std::vector<Effect> simplex(const BinnedColumn& column) {
  std::vector<Effect> effects;
  std::vector<Index> earlier;
  for (Index entry = 0; entry < column.n_entries; ++entry) {
    if (column.counts[entry] == 0) continue;
    std::vector<double> values(column.n_entries);
    for (const Index other : earlier) values[other] = -1.0 / earlier.size();
    values[entry] = 1;
    if (!earlier.empty()) effects.push_back(fixed_effect(std::move(values)));
    earlier.push_back(entry);
  }
  return effects;
}

// The leading principal components of a column's effects on the outputs.
std::vector<Effect> main_effects(const BinnedColumn& column, const AdditiveModel& additive, Index c,
                                 Executor& executor) {
  std::vector<const Effect*> all;
  for (const std::vector<Effect>& of_output : additive.effects) all.push_back(&of_output[c]);
  Matrix<double> weighted(std::ssize(all), column.n_entries);
  for (Index o = 0; o < weighted.rows(); ++o)
    for (Index j = 0; j < column.n_entries; ++j)
      weighted(o, j) = all[o]->values[j] * std::sqrt(column.counts[j]);
  const auto [variances, axes] =
      linalg::eigendecompose(linalg::multiply(weighted, weighted.view().transposed(), executor));
  std::vector<Effect> effects;
  for (Index a = 0; a < std::min(kMostInteractions, axes.rows()) && variances[a] > 0.02 * variances[0]; ++a)
    effects.push_back(combination(all, axes.row(a)));
  return effects;
}

BinnedTable bin(const data::Samples& samples, const FitOptions& options, Executor& executor) {
  const Matrix<double> X = samples.features();
  std::vector<std::optional<BinnedColumn>> columns(X.cols());
  executor.for_each(X.cols(), 100.0 * X.size(), [&](Index c) {
    columns[c].emplace(c, data::column(X, c), options.n_levels.empty() ? std::nullopt : options.n_levels[c]);
  });
  BinnedTable table;
  for (auto& column : columns) table.columns.push_back(std::move(*column));
  for (Index i = 0; i < samples.size(); ++i)
    table.folds.push_back(
        (std::uint64_t(samples.has_groups() ? samples.group(i) : i) * 0x9e3779b97f4a7c15 >> 32) %
        Effect::kFolds);
  return table;
}

// Prices and counts, which are positive and skewed, tend to be products of effects and not sums.
bool may_be_product(const data::Samples& samples, const Loss& loss, Executor& executor) {
  if (!loss.is_quadratic() || samples.n_outputs() > 1) return false;
  const data::TargetBounds bounds(samples);
  return bounds.least[0] >= 0 && bounds.most[0] > 1e-10 && bounds.most[0] < 1e20 &&
         !normalizing_warps(samples.given_targets(), 1, executor).empty();
}

// An effect that is added to one coordinate.
struct Placed {
  const BinnedColumn* column;
  Index coordinate;
  Effect effect;
};

// Neighbouring coordinates of one column share a lookup.
std::vector<data::Lookup> as_lookups(const std::vector<Placed>& placed) {
  std::vector<data::Lookup> lookups;
  for (std::size_t first = 0, end; first < placed.size(); first = end) {
    const auto& [column, coordinate, effect] = placed[first];
    for (end = first; end < placed.size() && placed[end].column == column &&
                      placed[end].coordinate == coordinate + Index(end - first);)
      ++end;
    Matrix<double> values(column->n_entries, end - first);
    for (Index j = 0; j < values.rows(); ++j)
      for (Index e = 0; e < values.cols(); ++e) values(j, e) = placed[first + e].effect.values[j];
    lookups.push_back(column->lookup(values, coordinate));
  }
  return lookups;
}

}  // namespace

TableCoordinates learn_coordinates(const data::Samples& samples, const FitOptions& options, const Loss& loss,
                                   Executor& executor) {
  const Index n = samples.size(), k = std::min(samples.n_outputs(), kMostOutputs);
  const BinnedTable table = bin(samples, options, executor);
  const AdditiveModel additive = fit_additive(table, samples, loss, k, executor);
  std::optional<AdditiveModel> product;
  if (options.may_warp() && may_be_product(samples, loss, executor))
    product = fit_additive(table, samples, *poisson_loss(samples), 1, executor);
  const std::vector<std::vector<Effect>> interactions = level_interactions(table, additive, executor);

  std::vector<data::Feature> features = plain_encoder(samples)->features();
  std::erase_if(features,
                [&](const data::Feature& feature) { return table.columns[feature.column].is_categorical(); });
  Index n_coordinates = std::ssize(features);
  std::vector<Placed> placed;
  for (const BinnedColumn& column : table.columns) {
    std::vector<Effect> effects;
    if (!column.is_categorical()) {
      std::vector<double> is_missing(column.n_entries);
      is_missing.back() = 1;
      if (column.counts.back() >= kRowsPerSlope) effects.push_back(fixed_effect(std::move(is_missing)));
    } else if (column.count_occupied() <= kFewLevels) {
      effects = simplex(column);
    } else {
      effects = main_effects(column, product ? *product : additive, column.column, executor);
      std::ranges::copy(interactions[column.column], std::back_inserter(effects));
      // A common level's own row hardly shows in its effect, and cross-fitting would only blur it.
      for (Effect& effect : effects)
        for (Index j = 0; j < column.n_entries && !samples.has_groups(); ++j)
          for (std::vector<double>& values : effect.without_fold)
            if (column.counts[j] >= kCommonLevel) values[j] = effect.values[j];
    }
    for (Effect& effect : effects) placed.push_back({&column, n_coordinates++, std::move(effect)});
  }

  const bool has_scores = k == samples.n_outputs() && options.may_warp();
  const data::TargetScaling targets = loss.scaling(samples);
  for (const BinnedColumn& column : table.columns) {
    Index coordinate = n_coordinates;
    const auto add_score = [&](const AdditiveModel& model, Index o, double origin, double unit) {
      const Effect one = fixed_effect(std::vector<double>(column.n_entries, 1)),
                   &own = model.effects[o][column.column];
      const double intercept = column.column == 0 ? origin + unit * model.intercepts[o] : 0;
      if (column.column == 0 || !own.is_zero())
        placed.push_back(
            {&column, coordinate, combination(std::array{&own, &one}, std::array{unit, intercept})});
      ++coordinate;
    };
    if (product) add_score(*product, 0, 0, 1);
    for (Index o = 0; o < k && has_scores; ++o) add_score(additive, o, targets.origin[o], targets.spread[o]);
  }
  n_coordinates += product.has_value() + has_scores * k;
  if (n_coordinates == 0)
    placed.push_back(
        {&table.columns[0], n_coordinates++, fixed_effect(std::vector<double>(table.columns[0].n_entries))});

  TableCoordinates coordinates{
      std::make_shared<data::Encoder>(samples.n_features(), features, as_lookups(placed)), {}, has_scores};
  coordinates.values = samples.encoded(coordinates.encoder).features();
  executor.for_each_range(n, 10.0 * placed.size(), [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      std::ranges::fill(coordinates.values.row(i).subspan(features.size()), 0);
      for (const auto& [column, coordinate, effect] : placed)
        coordinates.values(i, coordinate) += effect.cross_fitted(*column, i, table.folds[i]);
    }
  });
  return coordinates;
}

}  // namespace rbfnet::train
