#include "networks/ftf/curve.hpp"

#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "linalg/cholesky.hpp"
#include "networks/ftf/block.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::ftf {
namespace {

constexpr Index kChunk = ColumnBlock::kMostRows;

// Unlike std::clamp's, the result is in range even for NaN.
double confine(double value, double low, double high) { return std::min(high, std::max(low, value)); }

// Equal bins over a range.
class Bins {
 public:
  Bins(double low, double high, Index count)
      : low_(low), density_(high > low ? std::min((count - 1) / (high - low), DBL_MAX) : 0) {}
  Index operator()(double value) const { return Index((value - low_) * density_); }

 private:
  double low_, density_;
};

// Adds [AᵀA | Aᵀb] to `sums`, in its lower triangle and last column, for one chunk of points.
void add_moments(std::span<const double> partial, const double* full, double unit, View<double> sums,
                 double* scratch) {
  const Kernels<double>& kernel = kernels<double>();
  const Index size = sums.rows, count = std::ssize(partial), depth = ceil_div(count, kernel.lanes);
  const auto column = [=](Index j) { return scratch + j * kChunk; };
  for (Index i = 0; i < count; ++i) {
    const double t = partial[i] * unit;
    column(0)[i] = t * (t - unit);
    column(size)[i] = full[i] - partial[i];
  }
  for (Index j = 1; j < size; ++j)
    for (Index i = 0; i < count; ++i) column(j)[i] = column(j - 1)[i] * (partial[i] * unit);
  for (Index j = 0; j <= size; ++j) std::fill(column(j) + count, column(j) + depth * kernel.lanes, 0.0);
  for (Index j = 0; j < size; ++j) {
    for (Index l = 0; l <= j; ++l) sums(j, l) += kernel.dot(column(j), column(l), depth);
    sums(j, size) += kernel.dot(column(j), column(size), depth);
  }
}

Matrix<double> sum_moments(std::span<const double> partial, std::span<const double> full, double unit,
                           Index size, RowRuns& runs) {
  Matrix<double> parts(runs.size(), round_up(size * (size + 1), kCacheLine / sizeof(double)));
  runs.for_each([&](Index run, Index first, Index count) {
    Scratch<double> scratch((size + 1) * kChunk);
    for (const Index end = first + count; first < end; first += kChunk)
      add_moments(partial.subspan(first, std::min(kChunk, end - first)), &full[first], unit,
                  {&parts(run, 0), size, size + 1}, scratch.data());
  });
  for (Index run = 1; run < runs.size(); ++run) linalg::add_to(parts.row(0), parts.row(run));
  return Matrix<double>(View<double>{parts.data(), size, size + 1});
}

// Returns how many leading coefficients are determined, and leaves them in the last column. A power is not if
// the lower ones all but reproduce it, or if it is only rounding, as when every PN is 0 or 1.
Index solve_leading(Matrix<double>& sums, Executor& executor) {
  constexpr double kLeastIndependence = 1e-11, kLeastSquare = 1e-14;
  for (Index size = sums.rows(); size > 0; --size) {
    const linalg::Cholesky factor(part(sums.view(), {0, size}, {0, size}), executor);
    bool is_determined = factor.succeeded();
    for (Index j = 0; j < size && is_determined; ++j)
      is_determined =
          std::pow(factor.upper().reciprocals[j], -2) > kLeastIndependence * sums(j, j) + kLeastSquare;
    if (!is_determined) continue;
    factor.solve(part(sums.view(), {0, size}, {sums.rows(), sums.cols()}), executor);
    return size;
  }
  return 0;
}

// The rows in ascending order of their values. A radix sort on each value's bin, which is packed above its
// row, leaves only the few that share a bin to be compared.
std::vector<Index> ascending_order(std::span<const double> values, Executor& executor) {
  constexpr int kDigits = 3;
  const Index n = std::ssize(values);
  const int row_bits = std::bit_width(values.size());
  const int digit_bits = std::min({11, (row_bits + 10) / kDigits, (63 - row_bits) / kDigits});
  const Index radix = Index(1) << digit_bits, row_mask = (Index(1) << row_bits) - 1;
  const auto digit = [=](Index key, int place) {
    return key >> (row_bits + place * digit_bits) & (radix - 1);
  };
  const auto [low, high] = extremes(values);
  const Bins bin(low, high, Index(1) << kDigits * digit_bits);

  std::vector<Index> keys(n), moved(n), starts(kDigits * radix);
  for (Index row = 0; row < n; ++row) {
    const Index key = keys[row] = bin(values[row]) << row_bits | row;
    for (int place = 0; place < kDigits; ++place) ++starts[place * radix + digit(key, place)];
  }
  for (int place = 0; place < kDigits; ++place, keys.swap(moved), executor.checkpoint()) {
    Index* next = &starts[place * radix];
    std::exclusive_scan(next, next + radix, next, Index(0));
    for (const Index key : keys) moved[next[digit(key, place)]++] = key;
  }
  for (Index first = 0, end; first < n; first = end) {
    const Index last_key = keys[first] | row_mask;
    for (end = first; end < n && keys[end] <= last_key; ++end) keys[end] &= row_mask;
    if (end - first > 1)
      std::ranges::sort(&keys[first], keys.data() + end, {}, [&](Index row) { return values[row]; });
  }
  return keys;
}

}  // namespace

Curve Curve::fit_polynomial(std::span<double> partial, std::span<const double> full, Index degree,
                            RowRuns& runs) {
  std::vector<double> ends(2 * runs.size());
  runs.for_each([&](Index run, Index first, Index count) {
    std::tie(ends[2 * run], ends[2 * run + 1]) = extremes(partial.subspan(first, count));
  });
  const auto [low, high] = extremes(ends);
  Matrix<double> sums;
  if (degree > 1) sums = sum_moments(partial, full, 1 / std::max(-low, high), degree - 1, runs);
  Matrix<double> numbers(2 + solve_leading(sums, runs.executor()), 1);
  numbers(0, 0) = low, numbers(1, 0) = high;
  for (Index j = 2; j < numbers.rows(); ++j) numbers(j, 0) = sums(j - 2, degree - 1);
  Curve curve(std::move(numbers));
  runs.for_each([&](Index, Index first, Index count) { curve.apply(&partial[first], count); });
  return curve;
}

// Each run of points that only rounding tells apart is replaced by its two ends, at its mean KN.
Curve Curve::fit_table(std::span<double> partial, std::span<const double> full, Executor& executor) {
  const std::vector<Index> order = ascending_order(partial, executor);
  const Index n = std::ssize(order);
  Matrix<double> points(n, 2);
  executor.for_each_range(n, 128, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i)
      points(i, 0) = partial[order[i]], points(i, 1) = full[order[i]];
  });
  std::ranges::copy(full, partial.begin());
  const double rounding = 0x1p-44 * std::max(-points(0, 0), points(n - 1, 0));
  Index n_kept = 0;
  for (Index first = 0, end; first < n; first = end) {
    double level = points(first, 1);
    for (end = first + 1; end < n && points(end, 0) - points(end - 1, 0) <= rounding; ++end)
      level += points(end, 1);
    if (end - first > 1) {
      level /= end - first;
      for (Index i = first; i < end; ++i) partial[order[i]] = level;
    }
    const double low = points(first, 0), high = points(end - 1, 0);
    points(n_kept, 0) = low, points(n_kept++, 1) = level;
    if (high > low) points(n_kept, 0) = high, points(n_kept++, 1) = level;
  }
  Matrix<double> kept(n_kept, 2);
  std::copy_n(points.data(), kept.size(), kept.data());
  return Curve(std::move(kept));
}

Curve::Curve(Matrix<double> numbers) : numbers_(std::move(numbers)) {
  const Index n = numbers_.rows();
  require(is_table() ? n >= 1 : numbers_.cols() == 1 && n >= 2,
          "a curve must be a polynomial or a table, but has shape (", n, ", ", numbers_.cols(), ")");
  low_ = numbers_(0, 0), high_ = numbers_(is_table() ? n - 1 : 1, 0);
  require(low_ <= high_ && std::isfinite(high_ - low_), "a curve's range must ascend, but is from ", low_,
          " to ", high_);
  if (!is_table()) return;
  const Bins bin(low_, high_, n);
  starts_.resize(n + 1);
  for (Index i = 0; i < n; ++i) {
    if (i > 0 && !(numbers_(i - 1, 0) < numbers_(i, 0) && numbers_(i, 0) <= high_))
      reject("a table must ascend, but does not in row ", i);
    ++starts_[bin(numbers_(i, 0)) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

void Curve::apply(double* values, Index count) const {
  for (Index first = 0; first < count; first += kChunk)
    is_table() ? apply_table(values + first, std::min(kChunk, count - first))
               : apply_polynomial(values + first, std::min(kChunk, count - first));
}

void Curve::apply_polynomial(double* values, Index count) const {
  const auto coefficients = numbers_.values().subspan(2);
  if (coefficients.empty()) return;
  const double unit = 1 / std::max(-low_, high_), least = low_ * unit, most = high_ * unit,
               leading = coefficients.back();
  double t[kChunk], q[kChunk];
  for (Index i = 0; i < count; ++i) t[i] = confine(values[i] * unit, least, most), q[i] = leading;
  for (Index j = std::ssize(coefficients) - 2; j >= 0; --j)
    for (Index i = 0; i < count; ++i) q[i] = q[i] * t[i] + coefficients[j];
  for (Index i = 0; i < count; ++i) values[i] += t[i] * (t[i] - unit) * q[i];
}

// The look-ups go in stages, so that their cache misses overlap.
void Curve::apply_table(double* values, Index count) const {
  const Index n = numbers_.rows();
  const Bins bin(low_, high_, n);
  Index lefts[kChunk], sizes[kChunk];
  for (Index i = 0; i < count; ++i) {
    const Index* start = &starts_[bin(confine(values[i], low_, high_))];
    lefts[i] = std::max<Index>(start[0] - 1, 0), sizes[i] = start[1] - lefts[i];
    __builtin_prefetch(&numbers_(lefts[i], 0));
    __builtin_prefetch(&numbers_(std::min(start[1], n - 1), 0));
  }
  // Bisects for the last point at or below each value. A few steps for all beat a loop of unknown length for
  // each.
  const auto bisect = [&](Index i) {
    const Index half = sizes[i] >> 1;
    lefts[i] += half & -Index(numbers_(lefts[i] + half, 0) <= values[i]);
    sizes[i] -= half;
  };
  for (int step = 0; step < 3; ++step)
    for (Index i = 0; i < count; ++i) bisect(i);
  for (Index i = 0; i < count; ++i) {
    while (sizes[i] > 1) bisect(i);
    const double* left = &numbers_(lefts[i], 0);
    const bool is_inside = values[i] >= low_ && lefts[i] < n - 1;
    values[i] = left[1] + (values[i] - left[0]) * (is_inside ? (left[3] - left[1]) / (left[2] - left[0]) : 1);
  }
}

void Curve::flag_foreign(const double* values, Index count, bool* flags) const {
  const double margin = (high_ - low_) / 2, low = low_ - margin, high = high_ + margin;
  for (Index i = 0; i < count; ++i) flags[i] |= !((values[i] >= low) & (values[i] <= high));
}

}  // namespace rbfnet::ftf
