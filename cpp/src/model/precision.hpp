// One hidden layer in several precision tiers, fastest first: float32 and then float64, each with distances
// expanded into products and then by subtraction. Each tier is accurate enough for queries within some reach
// (extent.hpp). A block of rows takes the first tier that covers it, so far queries and ill-conditioned
// models cost time and never accuracy.
#pragma once

#include <functional>
#include <variant>

#include "model/rounding.hpp"

namespace rbfnet::model {

struct Accuracy {
  // The error of the result as a multiple of ε, given the units' errors for queries within `reach`.
  std::function<double(std::span<const UnitError>, const Extent&, double reach)> error;
  // The most that error may be in float32; 0 for no float32 tiers.
  double float32_tolerance;
  // Whether the result stays right when a distance overflows.
  bool survives_overflow;
  std::span<const double> least_gauge = {};
};

class PrecisionTiers {
 public:
  PrecisionTiers(const Units& units, const Accuracy& accuracy, Executor& executor);

  Index count() const { return count_; }
  Index n_features() const { return std::ssize(origin_); }
  const std::vector<double>& origin() const { return origin_; }
  double work_per_row() const { return work_per_row_; }
  Index max_lanes(bool in_float32) const;
  Index max_terms() const { return max_terms_; }

  // Calls `sink(layer, block, first_row)` on every block of X, in parallel, with a Layer<float> or
  // Layer<double>. `extra_rows` panel rows are kept for it in block.extra, and it does `extra_work`
  // operations a row.
  template <class Sink>
  void for_each_block(const Table& X, bool in_float32, Index extra_rows, double extra_work,
                      Executor& executor, Sink&& sink) const {
    require_features(X);
    const Index n = X.rows(), lanes = max_lanes(in_float32), n_blocks = ceil_div(n, lanes);
    const double work = lanes * (work_per_row_ + extra_work);
    const Index step = lanes * Executor::items_per_task(n_blocks, work);
    executor.run(ceil_div(n, step), n_blocks * work, [&](Executor::Tasks& tasks) {
      Scratch<std::byte> scratch(scratch_bytes(extra_rows));
      while (const auto task = tasks.next())
        run_from(in_float32 ? 0 : n_float32_tiers_, X, *task * step, std::min(n, (*task + 1) * step),
                 scratch.data(), sink);
    });
  }

  // The same on this thread.
  template <class Sink>
  void walk(const Table& X, bool in_float32, Index extra_rows, Sink&& sink) const {
    Scratch<std::byte> scratch(scratch_bytes(extra_rows));
    run_from(in_float32 ? 0 : n_float32_tiers_, X, 0, X.rows(), scratch.data(), sink);
  }
  // And only ever with a Layer<double>.
  template <class Sink>
  void walk(const Table& X, Index extra_rows, Sink&& sink) const {
    walk(X, false, extra_rows, [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
      if constexpr (std::is_same_v<T, double>) sink(layer, block, row);
    });
  }

 private:
  struct Tier {
    std::variant<Layer<float>, Layer<double>> layer;
    double squared_reach;
  };

  template <class Sink>
  void run_from(std::size_t tier, const Table& X, Index first, Index end, std::byte* memory,
                Sink& sink) const {
    if (tier == tiers_.size()) reject_rows(X, first, end);
    std::visit(
        [&]<class T>(const Layer<T>& layer) {
          for (; first < end; first += layer.lanes()) {
            const auto block =
                layer.block_in(reinterpret_cast<T*>(memory), std::min(layer.lanes(), end - first));
            const Table rows = X.row_range(first, block.n_rows);
            if (layer.load(rows, block) <= tiers_[tier].squared_reach ||
                (tier + 1 == tiers_.size() && survives_overflow_ && all_finite(rows))) {
              sink(layer, block, first);
            } else {
              run_from(tier + 1, X, first, first + block.n_rows, memory, sink);
            }
          }
        },
        tiers_[tier].layer);
  }

  template <class T>
  void add_tier(const Units&, const Metric&, const Extent&, Form form, double reach);
  void require_features(const Table& X) const;
  Index scratch_bytes(Index extra_rows) const { return (block_size_ + extra_rows) * panel_row_bytes_; }
  [[noreturn]] void reject_rows(const Table& X, Index first, Index end) const;

  std::vector<Tier> tiers_;
  std::size_t n_float32_tiers_ = 0;
  bool survives_overflow_;
  double max_reach_;  // where the square, or the basis, nears overflow
  Index count_, block_size_ = 0, max_terms_ = 0, panel_row_bytes_;
  double work_per_row_;
  std::vector<double> origin_;
};

}  // namespace rbfnet::model
