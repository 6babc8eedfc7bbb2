#include "train/encoder/column.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

// Quantiles of the rows, which follow the bulk, and of the distinct values, which follow what a tie hides.
std::vector<double> place_knots(const std::vector<double>& cells) {
  constexpr Index kSorted = 100'000;
  std::vector<double> sorted, knots;
  double least = HUGE_VAL, most = -HUGE_VAL;
  const Index stride = ceil_div(std::ssize(cells), kSorted);
  for (Index i = 0; i < std::ssize(cells); ++i) {
    if (std::isnan(cells[i])) continue;
    const double x = std::clamp(cells[i], -1e300, 1e300);
    least = std::min(least, x), most = std::max(most, x);
    if (i % stride == 0) sorted.push_back(x);
  }
  if (least > most) return {0};
  sorted.insert(sorted.end(), {least, most});
  std::ranges::sort(sorted);
  std::vector<double> distinct = sorted;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const Index count = policy::table::kKnots;
  if (std::ssize(distinct) <= 4 * count) return distinct;
  for (const std::vector<double>* values : {&sorted, &distinct})
    for (Index q = 0; q <= count; ++q) knots.push_back((*values)[q * (std::ssize(*values) - 1) / count]);
  // A long tail needs knots of its own, between which a curve can follow it.
  for (Index rest = std::ssize(sorted) / (2 * count); rest > 8; rest /= 2)
    knots.insert(knots.end(), {sorted[rest], sorted.end()[-rest]});
  std::ranges::sort(knots);
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  return knots;
}

}  // namespace

BinnedColumn::BinnedColumn(Index column, const std::vector<double>& cells, std::optional<Index> n_levels)
    : column(column), entries(cells.size()) {
  const Index n = std::ssize(cells);
  if (n_levels) {
    const auto is_level = [&](double x) { return x >= 0 && x < *n_levels; };
    entry_of_level.resize(*n_levels);
    for (Index i = 0; i < n; ++i) {
      require(std::isnan(cells[i]) || cells[i] == std::floor(cells[i]),
              "X must give a category as its position, but has ", cells[i], " in column ", column);
      if (is_level(cells[i])) ++entry_of_level[Index(cells[i])];
    }
    const Index others = std::ranges::count_if(
        entry_of_level, [](Index count) { return count >= policy::table::kRowsPerLevel; });
    Index next = 0;
    for (Index& entry : entry_of_level) entry = entry >= policy::table::kRowsPerLevel ? next++ : others;
    n_entries = others + 2;
    for (Index i = 0; i < n; ++i)
      entries[i] = is_level(cells[i]) ? entry_of_level[Index(cells[i])] : others + std::isnan(cells[i]);
  } else {
    knots = place_knots(cells);
    n_entries = std::ssize(knots) + 1;
    shares.resize(n);
    for (Index i = 0; i < n; ++i) {
      const Index low = entries[i] = std::isnan(cells[i]) ? missing() : data::knot_below(knots, cells[i]);
      if (low + 1 < missing())
        shares[i] = std::max((cells[i] - knots[low]) / (knots[low + 1] - knots[low]), 0.0);
    }
  }
  counts.resize(n_entries);
  for (const Index entry : entries) ++counts[entry];
}

data::Lookup BinnedColumn::lookup(const Matrix<double>& values, Index first) const {
  // What no row had is taken as the average row.
  Matrix<double> filled = values;
  for (Index entry = is_categorical() ? missing() - 1 : missing(); entry < n_entries; ++entry) {
    if (counts[entry] > 0) continue;
    std::ranges::fill(filled.row(entry), 0);
    for (Index other = 0; other < n_entries; ++other)
      for (Index c = 0; c < values.cols(); ++c)
        filled(entry, c) += values(other, c) * counts[other] / entries.size();
  }
  if (!is_categorical()) return {column, first, knots, std::move(filled)};
  std::vector<Index> rows = entry_of_level;
  rows.insert(rows.end(), {missing() - 1, missing()});
  return {column, first, {}, Table(filled).gather(rows)};
}

}  // namespace rbfnet::train
