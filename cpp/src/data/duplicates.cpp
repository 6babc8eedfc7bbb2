#include "data/duplicates.hpp"

#include <string_view>
#include <unordered_map>

#include "kernels/dispatch.hpp"

namespace rbfnet::data {
namespace {

// Numbers the distinct rows of some adjacent columns, in the order that they first come.
struct Numbering {
  Numbering(const Matrix<double>& table, Index first_col, Index n_cols) : numbers(table.rows()) {
    std::unordered_map<std::string_view, Index> seen(table.rows());
    CancellationPoll poll;
    for (Index i = 0; i < table.rows(); ++i, poll(32 + n_cols)) {
      const std::string_view bytes(reinterpret_cast<const char*>(&table(i, first_col)),
                                   n_cols * sizeof(double));
      const auto [entry, is_new] = seen.try_emplace(bytes, count());
      if (is_new) firsts.push_back(i);
      numbers[i] = entry->second;
    }
  }
  Index count() const { return std::ssize(firsts); }

  std::vector<Index> numbers, firsts;
};

// Places that hold several targets, and features with few values, are signs of rows that repeat by nature.
bool repeats_by_nature(const Matrix<double>& distinct, Index n_features, Index n_rows) {
  if (Numbering(distinct, 0, n_features).count() < 0.95 * distinct.rows()) return true;
  const Index enough_values = std::max(distinct.rows() / 4, n_rows / distinct.rows());
  for (Index f = 0; f < n_features; ++f)
    if (Numbering(distinct, f, 1).count() > enough_values) return false;
  return true;
}

}  // namespace

std::optional<Samples> without_copies(const Samples& samples) {
  constexpr Index kMostRows = 100'000,
                  kMostCells = 8'000'000;  // more would cost memory that fits do not take
  const Index n = samples.size(), d = samples.n_features(),
              k = samples.n_classes() > 0 ? 1 : samples.n_outputs();
  if (n > kMostRows || n * (d + k) > kMostCells) return {};
  Matrix<double> table(n, d + k);
  copy(samples.features().view(), table.view().col_range(0, d));
  if (samples.n_classes() == 0) copy(samples.targets(0, n).view(), table.view().col_range(d, k));
  for (Index i = 0; i < n && samples.n_classes() > 0; ++i) table(i, d) = samples.label(i);

  const Numbering rows(table, 0, d + k);
  if (rows.count() > 0.9 * n || repeats_by_nature(Table(table).gather(rows.firsts), d, n)) return {};
  std::vector<double> weights(rows.count());
  for (Index i = 0; i < n; ++i) weights[rows.numbers[i]] += samples.weight(i);
  return samples.select(rows.firsts).with_weights(std::move(weights));
}

}  // namespace rbfnet::data
