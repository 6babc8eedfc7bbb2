// The caller's data, in whichever precision and layout it came.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet {

class Table {
 public:
  Table(View<const float> view) : view_(view) {}
  Table(View<const double> view) : view_(view) {}
  template <class T>
  Table(const Matrix<T>& matrix) : view_(matrix.view()) {}

  // Calls `visitor` with the View<const float> or View<const double> inside.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    return std::visit(visitor, view_);
  }

  bool is_float32() const { return view_.index() == 0; }
  Index rows() const {
    return visit([](auto view) { return view.rows; });
  }
  Index cols() const {
    return visit([](auto view) { return view.cols; });
  }
  double operator()(Index row, Index col) const {
    return visit([&](auto view) { return double(view(row, col)); });
  }
  Table row_range(Index first, Index count) const {
    return visit([&](auto view) { return Table(view.row_range(first, count)); });
  }

  Matrix<double> gather(std::span<const Index> rows) const;

 private:
  std::variant<View<const float>, View<const double>> view_;
};

bool all_finite(const Table& table);

// Rejects the first NaN or infinity by its row, counted from `first_row`, and its column.
void require_finite(const Table& table, std::string_view name, Index first_row = 0);
void require_finite(const Table& table, std::string_view name, Executor& executor);

// The same where NaN is a missing cell.
void require_no_infinity(const Table& table, std::string_view name, Index first_row = 0);

// Sample weights are absent (empty), or one per row: finite, not negative and not all zero.
void require_sample_weights(std::span<const double> weights, Index n_rows);

}  // namespace rbfnet
