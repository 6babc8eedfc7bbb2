// The map from the columns of X to the coordinates in which a network measures distances.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/table.hpp"

namespace rbfnet::data {

// asinh((x − center) / scale) − offset: linear near the centre, and logarithmic on either side of it.
struct Warp {
  double center, scale, offset;

  double operator()(double x) const { return std::asinh((x - center) / scale) - offset; }
  double slope(double x) const { return 1 / std::hypot(x - center, scale); }
  double inverse(double z) const { return center + scale * std::sinh(z + offset); }
};

// A numeric column's own coordinate.
struct Feature {
  Index column;
  double fill;  // stands for a missing cell
  std::optional<Warp> warp{};
};

// A vector that depends on one column, and is added to the coordinates from `first` on.
struct Lookup {
  Index column, first;
  // Of a curve, which is linear between them and level beyond. A column of categories has none.
  std::vector<double> knots;
  // A row for each knot, or for each level and then for any other level. The last is for a missing cell.
  Matrix<double> values;

  bool is_categorical() const { return knots.empty(); }
  Index n_levels() const { return values.rows() - 2; }
};

// The last knot at or below x, or else the first. It takes no branch on the data.
inline Index knot_below(const std::vector<double>& knots, double x) {
  const double* base = knots.data();
  for (Index size = std::ssize(knots); size > 1; size -= size / 2) base += (base[size / 2] <= x) * (size / 2);
  return base - knots.data();
}

// The features are the first coordinates, in order. NaN is a missing cell, and a category is its position.
class Encoder {
 public:
  using Pointer = std::shared_ptr<const Encoder>;

  // Rejects parts that do not fit together.
  Encoder(Index n_columns, std::vector<Feature> features, std::vector<Lookup> lookups);

  Index n_columns() const { return n_columns_; }
  Index n_coordinates() const { return n_coordinates_; }
  const std::vector<Feature>& features() const { return features_; }
  const std::vector<Lookup>& lookups() const { return lookups_; }
  // Whether it does nothing but fill missing cells.
  bool is_identity() const { return is_identity_; }
  double work_per_row() const { return 40.0 * n_coordinates_ + 100.0 * lookups_.size(); }

  // The same, with warps for those features that have one in `warps`.
  Pointer with_warps(std::span<const std::optional<Warp>> warps) const;
  // Only some of the coordinates, in ascending order.
  Pointer select(std::span<const Index> coordinates) const;

  // Calls `use(coordinates, first_row)` in parallel on blocks of up to `most_rows`. It does `work` a row.
  void for_each_block(const Table& X, Index most_rows, double work, Executor& executor,
                      const std::function<void(View<const double>, Index)>& use) const;
  Matrix<double> encode(const Table& X) const;

  // Rows that these coordinates stand for: each column's own value, or its nearest level or knot.
  Matrix<double> decode(View<const double> coordinates) const;

  // The chain rule, for n × (k · coordinates) derivatives. Those by a category or a missing cell are 0.
  template <class Q>
  void backward(View<const Q> X, View<const Q> by_coordinates, View<Q> by_columns) const;

 private:
  // Writes one coordinate after another. False if a cell is neither valid nor missing.
  bool encode_block(const Table& X, double* coordinates) const;
  void require_columns(const Table& X) const;
  [[noreturn]] void reject_cells(const Table& X) const;

  Index n_columns_, n_coordinates_;
  std::vector<Feature> features_;
  std::vector<Lookup> lookups_;
  bool is_identity_;
};

}  // namespace rbfnet::data
