// The caller's data in any numeric type. It is converted a few rows at a time, since it may not fit in
// memory.
#pragma once

#include "runtime/table.hpp"

namespace rbfnet {

class Source {
 public:
  using Decode = double (*)(const std::byte* cell);

  template <class Floats>
    requires std::is_convertible_v<const Floats&, Table>
  Source(const Floats& floats) : table_(floats) {}
  // The strides of `cells` count bytes.
  Source(View<const std::byte> cells, Decode decode)
      : table_(View<const double>{nullptr, cells.rows, cells.cols}), cells_(cells), decode_(decode) {}

  Index rows() const { return table_.rows(); }
  Index cols() const { return table_.cols(); }
  double operator()(Index row, Index col) const {
    return decode_ ? decode_(&cells_(row, col)) : table_(row, col);
  }

  // A view of the caller's array where possible, and otherwise of `storage`.
  Table row_range(Index first, Index count, Matrix<double>& storage) const;
  Matrix<double> gather(std::span<const Index> rows) const;

  void require_finite(std::string_view name, Executor& executor) const;
  // Whether it holds NaN. Rejects infinity.
  bool has_missing_cells(std::string_view name, Executor& executor) const;

 private:
  Table table_;  // only the shape, if there is a `decode_`
  View<const std::byte> cells_;
  Decode decode_ = nullptr;
};

}  // namespace rbfnet
