#include "train/encoder/interactions.hpp"

#include <cmath>
#include <utility>

#include "linalg/panels.hpp"
#include "linalg/product.hpp"
#include "linalg/spectrum.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

// A function of one column, along which the residuals are searched for a slope.
struct Probe {
  const BinnedColumn* column;
  std::vector<double> values;
};

// Each column's own effect, and two more shapes: cosines of a number's rank, or random values for levels.
// Those find what acts only in combination.
std::vector<Probe> make_probes(const BinnedTable& table, const AdditiveModel& additive) {
  std::vector<Probe> probes;
  Random random(0);
  for (int shape = 0; shape < 3; ++shape) {
    for (std::size_t c = 0; c < table.columns.size() && std::ssize(probes) < policy::table::kMostProbes;
         ++c) {
      const BinnedColumn& column = table.columns[c];
      if (shape == 0 && !additive.effects[0][c].is_zero())
        probes.push_back({&column, additive.effects[0][c].values});
      if (shape == 0 || column.count_occupied() <= shape) continue;
      std::vector<double> values;
      double passed = 0;
      for (const Index count : column.counts) {
        const double rank = (passed + count / 2.0) / column.entries.size();
        values.push_back(column.is_categorical() ? random.normal()
                                                 : std::cos(shape * std::numbers::pi * rank));
        passed += count;
      }
      probes.push_back({&column, std::move(values)});
    }
  }
  return probes;
}

// The probes at each row, turned so that they are uncorrelated and have unit variance.
Matrix<double> whitened(const std::vector<Probe>& probes, Index n, Executor& executor) {
  const Index p = std::ssize(probes);
  Matrix<double> values(p, n);
  for (Index j = 0; j < p; ++j) {
    const auto row = values.row(j);
    for (Index i = 0; i < n; ++i) row[i] = probes[j].column->at(probes[j].values, i);
    const double mean = std::reduce(row.begin(), row.end()) / n;
    for (double& value : row) value -= mean;
    const double length = std::sqrt(dot(row, row)) + 1e-300;
    for (double& value : row) value /= length;
  }
  auto [variances, axes] =
      linalg::eigendecompose(linalg::multiply(values, values.view().transposed(), executor));
  const Index rank = std::ranges::count_if(variances, [](double variance) { return variance > 0.05; });
  for (Index j = 0; j < rank; ++j)
    for (double& element : axes.row(j)) element *= std::sqrt(n / variances[j]);
  return linalg::multiply(values.view().transposed(), axes.view().row_range(0, rank).transposed(), executor);
}

// Without interactions, the scaled slopes are independent normals, whose singular values end at the
// Marchenko-Pastur edge.
std::vector<Effect> interactions_of(const BinnedTable& table, const BinnedColumn& column,
                                    const Matrix<double>& probes, const Matrix<double>& residuals,
                                    Executor& executor) {
  const Index n = probes.rows(), p = probes.cols(),
              k = std::min(residuals.rows(), policy::table::kMostInteractions);
  Matrix<double> slopes(column.n_entries, p * k), squares(column.n_entries, k, 1e-300);
  for (Index i = 0; i < n; ++i) {
    const double size = dot(probes.row(i), probes.row(i)) / p;
    for (Index o = 0; o < k; ++o) {
      double* sums = &slopes(column.entries[i], o * p);
      for (Index j = 0; j < p; ++j) sums[j] += residuals(o, i) * probes(i, j);
      squares(column.entries[i], o) += residuals(o, i) * residuals(o, i) * size;
    }
  }
  // What all levels share is no interaction with this column.
  std::vector<double> shared(p * k);
  for (Index entry = 0; entry < column.n_entries; ++entry) linalg::add_to(shared, slopes.row(entry));
  for (Index entry = 0; entry < column.n_entries; ++entry)
    for (Index j = 0; j < p * k; ++j)
      slopes(entry, j) =
          column.counts[entry] < policy::table::kRowsPerSlope
              ? 0
              : (slopes(entry, j) - shared[j] * column.counts[entry] / n) / std::sqrt(squares(entry, j / p));
  const Index n_levels =
      std::ranges::count_if(column.counts, [](Index count) { return count >= policy::table::kRowsPerSlope; });
  const double edge = policy::table::kBeyondChance * std::pow(std::sqrt(n_levels) + std::sqrt(p * k), 2);

  // The smaller of the two Gram matrices has the same eigenvalues.
  const bool is_wide = slopes.rows() < slopes.cols();
  const View<const double> tall =
      is_wide ? std::as_const(slopes).view().transposed() : std::as_const(slopes).view();
  auto [variances, axes] = linalg::eigendecompose(linalg::multiply(tall.transposed(), tall, executor));
  if (is_wide) axes = linalg::multiply(axes, slopes, executor);
  std::vector<Effect> effects;
  for (Index a = 0; a < std::min(policy::table::kMostInteractions, axes.rows()) && variances[a] > edge; ++a) {
    std::vector<double> values(n);
    for (Index i = 0; i < n; ++i)
      for (Index o = 0; o < k; ++o)
        values[i] += residuals(o, i) * dot(probes.row(i), axes.row(a).subspan(o * p, p));
    if (Effect effect = level_means(table, column, values); !effect.is_zero())
      effects.push_back(std::move(effect));
  }
  return effects;
}

}  // namespace

std::vector<std::vector<Effect>> level_interactions(const BinnedTable& table, const AdditiveModel& additive,
                                                    Executor& executor) {
  std::vector<std::vector<Effect>> effects(table.columns.size());
  const auto needs_any = [](const BinnedColumn& column) {
    return column.is_categorical() && column.count_occupied() > policy::table::kFewLevels;
  };
  const std::vector<Probe> probes = make_probes(table, additive);
  if (probes.empty() || std::ranges::none_of(table.columns, needs_any)) return effects;
  const Matrix<double> values = whitened(probes, std::ssize(table.folds), executor);
  executor.for_each(std::ssize(effects), 8.0 * values.size() * effects.size(), [&](Index c) {
    if (needs_any(table.columns[c]) && !values.empty())
      effects[c] = interactions_of(table, table.columns[c], values, additive.residuals, executor);
  });
  return effects;
}

}  // namespace rbfnet::train
