// The weighted rows that are being clustered.
#pragma once

#include <span>

#include "kernels/dispatch.hpp"
#include "runtime/table.hpp"

namespace rbfnet::cluster {

using Label = std::int32_t;

// Adds a point of positive weight to a running mean of total weight `total`.
inline void absorb(std::span<double> mean, double& total, std::span<const double> point, double weight) {
  total += weight;
  const double fraction = weight / total;
  for (std::size_t j = 0; j < mean.size(); ++j)
    mean[j] = fraction == 1 ? point[j] : mean[j] + fraction * (point[j] - mean[j]);
}

// Clustering visits rows out of order, so each must be contiguous: a table with strided rows is copied.
class Rows {
 public:
  // Empty weights mean 1.
  Rows(const Table& X, std::span<const double> weights, Executor& executor);
  explicit Rows(const Matrix<double>& points) : table_(points) {}
  Rows(const Rows&) = delete;

  const Table& table() const { return table_; }
  Index size() const { return table_.rows(); }
  Index cols() const { return table_.cols(); }
  double work_per_row() const { return 16.0 * (cols() + 4); }  // of a pass that waits for memory
  double weight(Index row) const { return weights_.empty() ? 1 : weights_[row]; }
  double total_weight(std::span<const Index> rows) const {
    if (weights_.empty()) return double(rows.size());
    double total = 0;
    for (const Index row : rows) total += weights_[row];
    return total;
  }

  // Rounds coordinates to the rows' own precision.
  void round(std::span<double> point) const {
    if (table_.is_float32())
      for (double& value : point) value = float(value);
  }

  void read(Index row, std::span<double> out) const {
    table_.visit([&](auto view) { std::copy_n(&view(row, 0), view.cols, out.data()); });
  }

  // Asks for the start of each row, ahead of its use.
  void prefetch(std::span<const Index> rows) const {
    table_.visit([&]<class T>(View<const T> view) {
      const Index last = std::min<Index>(view.cols, 4 * kCacheLine / sizeof(T)) - 1;
      for (const Index row : rows) {
        for (Index j = 0; j < last; j += kCacheLine / sizeof(T)) __builtin_prefetch(&view(row, j));
        __builtin_prefetch(&view(row, last));
      }
    });
  }

  // The rest are SelectionKernels, on some of these rows.
  void distances(std::span<const Index> rows, const double* point, double* out) const {
    select(rows, [&](auto& kernel, auto x) { kernel.distances(x, point, out); });
  }
  double distance(Index row, const double* point) const {
    double squared;
    distances({&row, 1}, point, &squared);
    return squared;
  }
  void sum_offsets(std::span<const Index> rows, const double* origin, double* sum) const {
    const double* weights = weights_.empty() ? nullptr : weights_.data();
    select(rows, [&](auto& kernel, auto x) { kernel.sum_offsets(x, weights, origin, sum); });
  }
  void offsets(std::span<const Index> rows, const double* origin, double scale, float* out) const {
    select(rows, [&](auto& kernel, auto x) { kernel.offsets(x, origin, scale, out); });
  }
  void rank(std::span<const Index> rows, const Frame& frame, float* scratch, float* tile,
            Ranking& ranking) const {
    select(rows, [&](auto& kernel, auto x) { kernel.rank(x, frame, scratch, tile, ranking); });
  }

 private:
  template <class Call>
  void select(std::span<const Index> rows, Call call) const {
    table_.visit([&]<class T>(View<const T> view) {
      call(kernels<T>().selection, Selection<T>{view, rows.data(), std::ssize(rows)});
    });
  }

  Table table_;
  std::span<const double> weights_;
  std::variant<Matrix<float>, Matrix<double>> copy_;
};

}  // namespace rbfnet::cluster
