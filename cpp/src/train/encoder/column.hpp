// One column of a table as positions among its levels or knots.
#pragma once

#include <cstdint>

#include "data/samples.hpp"

namespace rbfnet::train {

// The entries of a data::Lookup for a column, and where each row falls among them.
struct BinnedColumn {
  // `cells` are of all rows. With `n_levels` they are categories, of which the rare share the entry for
  // others.
  BinnedColumn(Index column, const std::vector<double>& cells, std::optional<Index> n_levels);

  Index column, n_entries;
  std::vector<double> knots;
  std::vector<Index> entry_of_level;  // levels are numbered in the order of the caller's, skipping the rare
  std::vector<std::int32_t> entries;  // of each row
  std::vector<float> shares;          // of the way to the next knot; empty for categories
  std::vector<Index> counts;          // of the rows at each entry

  bool is_categorical() const { return knots.empty(); }
  Index missing() const { return n_entries - 1; }
  Index count_occupied() const { return n_entries - std::ranges::count(counts, 0); }

  // Of a value for each entry, at one row.
  double at(std::span<const double> values, Index row) const {
    const double low = values[entries[row]];
    return shares.empty() || shares[row] == 0 ? low : low + shares[row] * (values[entries[row] + 1] - low);
  }
  // `values` has a row for each entry.
  data::Lookup lookup(const Matrix<double>& values, Index first) const;
};

}  // namespace rbfnet::train
