#include "train/encoder/additive.hpp"

#include <cmath>
#include <utility>

#include "linalg/panels.hpp"
#include "train/loss/loss.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

std::vector<double> sum_of(const std::vector<std::vector<double>>& parts) {
  std::vector<double> sum(parts[0].size());
  for (const std::vector<double>& part : parts) linalg::add_to(sum, part);
  return sum;
}

// One output's effect of one column.
class Term {
 public:
  explicit Term(const BinnedColumn& column) : column_(column), values(column.n_entries) {
    if (!column.is_categorical()) smoothers_ = {{column, Part::line}, {column, Part::walk}};
    smoothers_.emplace_back(column, Part::entries);
    parts_.assign(smoothers_.size(), values);
  }

  // `residuals` are weighted, and are brought up to date with `outputs`.
  void update(std::span<const double> weights, std::span<double> residuals, std::span<double> outputs,
              double noise) {
    EntrySums sums(column_.n_entries);
    for (Index i = 0; i < std::ssize(weights); ++i) sums.add(column_, i, weights[i], residuals[i]);
    degrees_of_freedom = 0;
    const auto tune = [&](Smoother& smoother, const EntrySums& own) {
      smoother.choose_variance(own, noise);
      degrees_of_freedom += smoother.degrees_of_freedom(own);
    };
    parts_ = backfit(std::move(sums), tune);
    std::vector<double> step = sum_of(parts_);
    for (std::size_t j = 0; j < step.size(); ++j) step[j] -= std::exchange(values[j], step[j]);
    if (std::ranges::count(step, 0.0) == std::ssize(step)) return;
    for (Index i = 0; i < std::ssize(weights); ++i) {
      const double change = column_.at(step, i);
      outputs[i] += change, residuals[i] -= weights[i] * change;
    }
  }

  Effect cross_fit(const BinnedTable& table, std::span<const double> weights,
                   std::span<const double> residuals) {
    Effect effect{values, std::vector(Effect::kFolds, values)};
    if (effect.is_zero()) return effect;
    std::vector<EntrySums> folds(Effect::kFolds, EntrySums(column_.n_entries));
    for (Index i = 0; i < std::ssize(weights); ++i)
      folds[table.folds[i]].add(column_, i, weights[i], residuals[i]);
    EntrySums all(column_.n_entries);
    for (const EntrySums& fold : folds) all.add(fold, 1);
    for (Index f = 0; f < Effect::kFolds; ++f) {
      EntrySums others = all;
      others.add(folds[f], -1);
      effect.without_fold[f] = sum_of(backfit(std::move(others), [](Smoother&, const EntrySums&) {}));
    }
    return effect;
  }

 private:
  // `sums` are of the residuals under the present parts.
  template <class Tune>
  std::vector<std::vector<double>> backfit(EntrySums sums, Tune tune) {
    std::vector<std::vector<double>> parts = parts_;
    for (std::size_t p = 0; p < parts.size(); ++p) {
      for (double& value : parts[p]) value = -value;
      sums.subtract_fit(parts[p]);
      tune(smoothers_[p], sums);
      parts[p] = smoothers_[p].solve(sums);
      sums.subtract_fit(parts[p]);
    }
    return parts;
  }

  const BinnedColumn& column_;
  std::vector<Smoother> smoothers_;
  std::vector<std::vector<double>> parts_;

 public:
  std::vector<double> values;
  double degrees_of_freedom = 0;
};

}  // namespace

AdditiveModel fit_additive(const BinnedTable& table, const data::Samples& samples, const Loss& loss, Index k,
                           Executor& executor) {
  const Index n = samples.size();
  const data::TargetScaling targets = loss.scaling(samples);
  AdditiveModel model{loss.first_bias(samples), std::vector<std::vector<Effect>>(k), Matrix<double>(k, n)};
  Matrix<double> outputs(k, n), weights(k, n);
  std::vector<std::vector<Term>> terms(k);
  for (Index o = 0; o < k; ++o) {
    std::ranges::fill(outputs.row(o), model.intercepts[o]);
    for (const BinnedColumn& column : table.columns) terms[o].emplace_back(column);
  }
  // A Newton step for the loss is a weighted least-squares problem.
  const double mean_weight = samples.mean_weight();
  const auto linearize = [&] {
    executor.for_each_range(n, 100.0 * samples.n_outputs(), [&](Index first, Index count) {
      std::vector<double> row(samples.n_outputs());
      for (Index i = first; i < first + count; ++i) {
        for (Index o = 0; o < std::ssize(row); ++o) row[o] = o < k ? outputs(o, i) : model.intercepts[o];
        loss.to_expectations(row);
        for (Index o = 0; o < k; ++o) {
          const auto [residual, curvature] =
              loss.newton((samples.target(i, o) - targets.origin[o]) / targets.spread[o], row[o]);
          model.residuals(o, i) = residual * samples.weight(i) / mean_weight;
          weights(o, i) = curvature * samples.weight(i) / mean_weight;
        }
      }
    });
  };

  for (Index sweep = 0; sweep < policy::table::kSweeps; ++sweep) {
    // Classes compete, so steps of all at once would overshoot.
    for (Index o = 0; o < k; ++o) {
      if (o == 0 || samples.has_labels()) linearize();
      const auto residuals = model.residuals.row(o), own = weights.row(o);
      const double shift =
          std::reduce(residuals.begin(), residuals.end()) / std::reduce(own.begin(), own.end());
      model.intercepts[o] += shift;
      double squares = 1e-300, freedom = n - 1;
      for (Index i = 0; i < n; ++i) {
        outputs(o, i) += shift, residuals[i] -= own[i] * shift;
        squares += residuals[i] * residuals[i] / own[i];
      }
      for (const Term& term : terms[o]) freedom -= term.degrees_of_freedom;
      const double noise = samples.has_labels() ? 1 : squares / std::max(freedom, 1.0);
      for (Term& term : terms[o]) term.update(own, residuals, outputs.row(o), noise), executor.checkpoint();
    }
  }
  linearize();
  executor.for_each(k, 20.0 * n * k * table.columns.size(), [&](Index o) {
    for (Term& term : terms[o])
      model.effects[o].push_back(term.cross_fit(table, weights.row(o), model.residuals.row(o)));
  });
  return model;
}

Effect level_means(const BinnedTable& table, const BinnedColumn& column, std::span<const double> values) {
  const std::vector<double> weights(values.size(), 1);
  std::vector<double> residuals(values.begin(), values.end()), outputs(values.size());
  Term term(column);
  term.update(weights, residuals, outputs, dot(values, values) / values.size() + 1e-300);
  return term.cross_fit(table, weights, residuals);
}

}  // namespace rbfnet::train
