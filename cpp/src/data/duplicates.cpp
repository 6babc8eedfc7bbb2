#include "data/duplicates.hpp"

#include "data/distinct.hpp"

namespace rbfnet::data {
namespace {

// Places that hold several targets, and features with few values, are signs of rows that repeat by nature.
bool repeats_by_nature(const Matrix<double>& distinct, Index n_features, Index n_rows) {
  if (DistinctRows(distinct.view().col_range(0, n_features)).count() < 0.95 * distinct.rows()) return true;
  const Index enough_values = std::max(distinct.rows() / 4, n_rows / distinct.rows());
  for (Index f = 0; f < n_features; ++f)
    if (DistinctRows(distinct.view().col_range(f, 1)).count() > enough_values) return false;
  return true;
}

}  // namespace

std::optional<Samples> without_copies(const Samples& samples) {
  constexpr Index kMostRows = 100'000,
                  kMostCells = 8'000'000;  // more would cost memory that fits do not take
  const Index n = samples.size(), d = samples.n_features(),
              k = samples.has_labels() ? 1 : samples.n_outputs();
  if (n > kMostRows || n * (d + k) > kMostCells) return {};
  const Matrix<double> table = side_by_side(samples.features(), samples.given_targets());
  const DistinctRows rows(table);
  if (rows.count() > 0.9 * n || repeats_by_nature(Table(table).gather(rows.firsts), d, n)) return {};
  std::vector<double> weights(rows.count());
  for (Index i = 0; i < n; ++i) weights[rows.numbers[i]] += samples.weight(i);
  return samples.select(rows.firsts).with_weights(std::move(weights));
}

}  // namespace rbfnet::data
