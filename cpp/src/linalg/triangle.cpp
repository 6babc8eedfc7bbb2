#include "linalg/triangle.hpp"

#include <cmath>
#include <limits>

#include "runtime/float_mode.hpp"

namespace rbfnet::linalg {
namespace {

// Calls visit(i, col, values) on the elements of row i that lie in one strip and not below the diagonal.
template <class Visitor>
void for_each_run(const Triangle& u, Visitor visit) {
  for (Index col = 0; col < u.size(); col += u.panels.lanes()) {
    const Index end = std::min(col + u.panels.lanes(), u.size());
    for (Index i = 0; i < end; ++i) {
      const Index first = std::max(i, col);
      visit(i, first, View<const double>{u.panels.strip(col, i) + first - col, 1, end - first});
    }
  }
}

// The longest row, squared, once the columns are scaled: at most the largest singular value, squared.
double longest_scaled_row(const Triangle& u, const std::vector<double>& lengths) {
  std::vector<double> scales(lengths.size()), squares(lengths.size());
  std::ranges::transform(lengths, scales.begin(), [](double length) { return 1 / length; });
  for_each_run(u, [&](Index i, Index col, View<const double> run) {
    double sum = 0;
    for (Index j = 0; j < run.cols; ++j) sum += std::pow(run.data[j] * scales[col + j], 2);
    squares[i] += sum;
  });
  return std::ranges::max(squares);
}

// One step of inverse iteration from a panel of random vectors: at most the least singular value, to the −2.
double inverse_iteration(const Triangle& u, const std::vector<double>& lengths) {
  const Index n = u.size(), lanes = u.panels.lanes();
  Scratch<double> scratch(n * lanes);
  const View<double> probes{scratch.data(), n, lanes};
  std::uint32_t state = 1;
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j < lanes; ++j) probes(i, j) = lengths[i] * std::int32_t(state = state * 69069 + 1);
  double before[kMaxLanes] = {}, after[kMaxLanes] = {}, growth = 1;
  u.forward(probes.data);
  add_column_squares(probes, before);
  u.backward(probes.data);
  kernels<double>().scale_rows(probes.data, n, lengths.data(), probes.data);
  add_column_squares(probes, after);
  for (Index j = 0; j < lanes; ++j) {
    if (!std::isfinite(after[j])) return std::numeric_limits<double>::infinity();
    growth = std::max(growth, after[j] / before[j]);
  }
  return growth;
}

}  // namespace

Triangle::Triangle(Panels<double> values, Index size) : panels(std::move(values)), reciprocals(size) {
  for (Index i = 0; i < size; ++i) reciprocals[i] = 1 / panels(i, i);
}

void Triangle::eliminate(Index col, Index row, double* panel) const {
  const Index lanes = panels.lanes();
  const View<const double> above{panels.strip(col, col) + row - col, 1, row - col, 0, lanes};
  kernels<double>().product(above, panel + col * lanes, lanes, panel + row * lanes, lanes, Update::subtract);
}

void Triangle::forward_block(Range rows, double* panel) const {
  const auto scale_rows = kernels<double>().scale_rows;
  const Index lanes = panels.lanes();
  for (Index col = rows.begin; col < rows.end; col += lanes) {
    const Index end = std::min(col + lanes, rows.end);
    panels.multiply_transposed({rows.begin, col}, {col, end}, panel + rows.begin * lanes, panel + col * lanes,
                               Update::subtract);
    for (Index i = col; i < end; ++i) {
      eliminate(col, i, panel);
      scale_rows(panel + i * lanes, 1, &reciprocals[i], panel + i * lanes);
    }
  }
}

void Triangle::forward(double* panel, Index first) const {
  const Index lanes = panels.lanes();
  for (; first < size(); first += kBlockSide) {
    const Range rows{first, std::min(first + kBlockSide, size())};
    forward_block(rows, panel);
    panels.multiply_transposed(rows, {rows.end, size()}, panel + first * lanes, panel + rows.end * lanes,
                               Update::subtract);
  }
}

void Triangle::backward(double* panel, Index first) const {
  const Kernels<double>& simd = kernels<double>();
  const Index lanes = simd.lanes;
  for (Index col = round_up(size(), lanes) - lanes; col >= first; col -= lanes) {
    const Index end = std::min(col + lanes, size());
    for (Index i = end - 1; i >= col; --i) {
      double* row = panel + i * lanes;
      const View<const double> right{panels.strip(col, i) + i - col + 1, 1, end - i - 1};
      simd.product(right, row + lanes, lanes, row, lanes, Update::subtract);
      simd.scale_rows(row, 1, &reciprocals[i], row);
    }
    simd.product(panels.strip_view(col, {first, col}, end), panel + col * lanes, lanes, panel + first * lanes,
                 lanes, Update::subtract);
  }
}

void Triangle::solve_normal(View<double> x, Executor& executor) const {
  const Index n = size(), lanes = panels.lanes();
  executor.for_each(ceil_div(x.cols, lanes), 2.0 * n * n * x.cols, [&](Index task) {
    const Range cols = Range{0, x.cols}.piece(task, lanes);
    Panels<double> panel(n, cols.size());
    panel.put(0, 0, x.col_range(cols.begin, cols.size()));
    forward(panel.strip(0));
    backward(panel.strip(0));
    panel.get(0, 0, x.col_range(cols.begin, cols.size()));
  });
}

double Triangle::scaled_condition() const {
  if (size() == 0) return 1;
  const FloatMode mode;
  std::vector<double> lengths(size());
  for_each_run(*this,
               [&](Index, Index col, View<const double> run) { add_column_squares(run, &lengths[col]); });
  for (double& length : lengths) length = std::sqrt(length);
  const double growth = inverse_iteration(*this, lengths);
  return std::isinf(growth) ? growth : std::sqrt(growth * longest_scaled_row(*this, lengths));
}

}  // namespace rbfnet::linalg
