// A least-squares problem whose rows are produced on demand and never stored.
#pragma once

#include <functional>
#include <span>

#include "linalg/panels.hpp"
#include "runtime/table.hpp"

namespace rbfnet::lstsq {

// Receives some rows of [A | B], piece by piece.
class DesignBlock {
 public:
  DesignBlock(linalg::Panels<double>& panels, Index first_row) : panels_(panels), first_row_(first_row) {}

  // Copies `piece`, of any layout, to (row, col). Row 0 is the first row asked for; B starts at column p.
  template <class T>
  void put(Index row, Index col, View<T> piece) {
    panels_.put(first_row_ + row, col, piece);
  }
  void put(Index row, Index col, const Table& piece) {
    piece.visit([&](auto view) { put(row, col, view); });
  }

 private:
  linalg::Panels<double>& panels_;
  Index first_row_;
};

// The problem of minimising Σᵢ weightsᵢ‖Aᵢx − Bᵢ‖² + ridge‖x‖², with A n × p and B n × k.
struct Design {
  Index n_rows = 0, n_columns = 0, n_targets = 0;
  // Puts every element of `count` rows of [A | B], unweighted, and nothing beyond them.
  // Several threads call it at once. `first_row` is a multiple of kMaxLanes.
  std::function<void(Index first_row, Index count, DesignBlock& block)> fill = {};
  std::span<const double> weights = {};  // one a row, or empty
  double work_per_row = 0;               // of `fill`, in floating-point operations
  Index n_unpenalized = 0;               // trailing columns of A that the ridge leaves alone

  Index width() const { return n_columns + n_targets; }
  Index n_penalized() const { return n_columns - n_unpenalized; }
  double total_weight() const;

  // Writes `rows` of [A | B], each times the root of its weight, into `block` from its row `at` down.
  void load(Range rows, linalg::Panels<double>& block, Index at = 0) const;
  // The same from row 0 down, on all threads.
  void load(Range rows, linalg::Panels<double>& block, Executor& executor) const;
  // The same for all rows.
  Matrix<double> store(Executor& executor) const;
};

// The design of two stored matrices, which must outlive it.
Design stored_design(const Table& a, const Table& b);
// The same for [A | B] in one matrix.
Design stored_design(View<const double> rows, Index n_columns);

}  // namespace rbfnet::lstsq
