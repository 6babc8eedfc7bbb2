#include "data/folds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rbfnet::data {

std::vector<Fold> make_folds(const Samples& samples, Random random) {
  constexpr Index kParts = 6, kMostHeldOut = 8000;
  const Index n = samples.size(), stride = std::max(std::min(kParts, n), n / kMostHeldOut);
  const Index n_folds = n < 600 ? stride : n < 2000 ? 4 : n < 7000 ? 2 : 1;
  const std::vector<Index> shuffled = random.permutation(n);
  std::vector<Index> dealt = shuffled, part(n);
  if (samples.has_labels())
    std::ranges::stable_sort(dealt, {}, [&](Index row) { return samples.label(row); });
  for (Index i = 0; i < n; ++i) part[dealt[i]] = i % stride;

  std::vector<Fold> folds;
  for (Index fold = 0; fold < n_folds; ++fold) {
    std::vector<Index> training, validation;
    for (const Index row : shuffled) (part[row] == fold ? validation : training).push_back(row);
    folds.push_back({samples.select(training), samples.select(validation)});
  }
  return folds;
}

double Losses::mean() const {
  const double sum = std::accumulate(rows.begin(), rows.end(), 0.0);
  return rows.empty() || std::isnan(sum) ? std::numeric_limits<double>::infinity() : sum / rows.size();
}

bool Losses::beat(const Losses& others, double margin) const {
  const double gain = others.mean() - mean();
  if (!std::isfinite(gain)) return gain > 0;
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) squares += std::pow(others.rows[i] - rows[i] - gain, 2);
  return gain > margin * std::sqrt(squares) / rows.size();
}

}  // namespace rbfnet::data
