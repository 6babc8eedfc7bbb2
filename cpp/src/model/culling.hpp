// Which narrow Gaussians can matter to which rows.
//
// A k-d tree over the centres does two jobs. Rows are sorted by their leaf, which gathers them
// into cells of close rows. Each cell's box then searches it to find the units within cutoff.
// docs/numerics.md gives the bound on what is left out.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/extent.hpp"
#include "runtime/table.hpp"

namespace rbfnet::model {

struct Readout;

class Culling {
 public:
  // Whether units of this kind can be left out, and finding them could pay for this many rows.
  static bool may_pay(const Units& units, Index n_rows);

  Culling(const Units& units, const Readout& readout, Executor& executor);

  // Whether cells of so many rows would leave out enough.
  bool pays(Index n_rows, bool in_float32) const;

  struct Cell {
    Index begin, end;  // in `order`
  };
  struct Cells {
    std::vector<Index> order;           // of the rows
    std::vector<std::uint32_t> leaves;  // of each row
    std::vector<Cell> cells;
  };
  // Nothing if a row is not finite, or absurdly far.
  std::optional<Cells> sort(const Table& X, Index lanes, Executor& executor) const;

  // The units that can matter to `rows`, which are those of `cell`.
  std::vector<Index> units_near(const Matrix<double>& rows, const Cells& cells, Cell cell,
                                bool in_float32) const;

 private:
  static constexpr Index kMaxRank = 16;
  struct Box {
    Box() { std::ranges::fill(low, HUGE_VAL), std::ranges::fill(high, -HUGE_VAL); }
    void include(std::span<const double> point) {
      for (std::size_t k = 0; k < point.size(); ++k)
        low[k] = std::min(low[k], point[k]), high[k] = std::max(high[k], point[k]);
    }

    double low[kMaxRank], high[kMaxRank];
  };
  struct Split {
    double value;
    Index axis;
  };

  Index count() const { return std::ssize(units_); }
  Index rank() const { return points_.cols(); }
  // Node 1 is the root, and node i has the children 2i and 2i + 1. This is its first place in `units_`.
  Index first_of(Index node, int level) const { return ((node - (Index(1) << level)) * count()) >> level; }
  void place(const double* row, double* point) const;
  bool locate(const Table& X, std::uint32_t* leaves) const;
  void split(Index node, int level, const Matrix<double>& points);
  void bound_nodes();
  void collect(Index node, int level, const Box& box, double cutoff, std::vector<Index>& found) const;
  void cut(Index node, int level, int last_level, const std::vector<Index>& starts, Index lanes,
           std::vector<Cell>& cells) const;
  double fraction_within_cutoff(int level, double cutoff) const;

  Metric metric_;
  std::vector<double> origin_;
  Norm norm_;  // a Manhattan distance is never less than the Euclidean, which bounds both
  bool is_normalized_;
  int depth_, bounded_depth_;
  std::vector<Index> units_;  // in the order of the leaves, as are the next three
  Matrix<double> points_, factors_;
  std::vector<double> excess_;  // how much further than others, in ρ², a heavy unit reaches
  std::vector<Split> splits_;
  // For each node down to `bounded_depth_`: its units' box, least factors and greatest excess.
  Matrix<double> lows_, highs_, least_factors_;
  std::vector<double> most_excess_;
  std::vector<double> fractions_[2];  // of the units that a typical node of each level reaches, by precision
};

}  // namespace rbfnet::model
