#include "data/duplicates.hpp"

#include "data/clumps.hpp"
#include "data/distinct.hpp"

namespace rbfnet::data {

std::optional<Samples> without_copies(const Samples& samples) {
  constexpr Index kMostRows = 100'000,
                  kMostCells = 8'000'000;  // more would cost memory that fits do not take
  const Index n = samples.size(), d = samples.n_features(),
              k = samples.has_labels() ? 1 : samples.n_outputs();
  if (n > kMostRows || n * (d + k) > kMostCells) return {};
  const Matrix<double> table = side_by_side(samples.features(), samples.given_targets());
  const DistinctRows rows(table);
  if (rows.count() > 0.9 * n) return {};
  // A place that holds several targets is one more sign of rows that repeat by nature.
  const Matrix<double> places = Table(table.view().col_range(0, d)).gather(rows.firsts);
  if (DistinctRows(places).count() < 0.95 * places.rows() || is_lattice(places)) return {};
  std::vector<double> weights(rows.count());
  for (Index i = 0; i < n; ++i) weights[rows.numbers[i]] += samples.weight(i);
  return samples.select(rows.firsts).with_weights(std::move(weights));
}

}  // namespace rbfnet::data
