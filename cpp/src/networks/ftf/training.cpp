#include "networks/ftf/training.hpp"

#include <cmath>
#include <numeric>

#include "linalg/panels.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::ftf {
namespace {

// These apply to squares of normalised values.
constexpr double kVanished = 1e-20, kExact = 1e-28, kDiverged = 1e100;
constexpr double kBeyondRounding = 1 + 1e-12;

// What a pass over the residual finds.
struct Survey {
  Index base = -1;  // the longest row whose inputs have not vanished, the first on ties
  double base_square = 0;
  std::vector<double> output_squares;

  void consider(Index row, double square) {
    if (square > base_square * kBeyondRounding) base = row, base_square = square;
  }
  double total() const { return std::reduce(output_squares.begin(), output_squares.end()); }
};

// Z, what the terms so far leave of the normalised table, with each row's PN and KN.
class Residual {
 public:
  Residual(const Table& X, const Table& y, Executor& executor)
      : n_(X.rows()),
        d_(X.cols()),
        width_(d_ + y.cols()),
        height_(std::min(ColumnBlock::height(width_), round_up(n_, kMaxLanes))),
        padded_(round_up(n_, height_)),
        runs_(n_, round_up(Executor::items_per_task(n_, work_per_row()) * 2, height_), work_per_row(),
              executor),
        storage_(padded_ / kernels<double>().lanes * (width_ + 2), kernels<double>().lanes) {
    for_each_block([&](Index, Index first, const ColumnBlock& block) {
      block.load(X.row_range(first, block.n_rows));
      block.from(d_).load(y.row_range(first, block.n_rows));
      coefficients(first).clear(2);
    });
  }

  // Centres each column and divides it by its largest magnitude. X and y are read only to name a NaN.
  void normalize(const Table& X, const Table& y, Series& series) {
    // Offsets from the first row make a constant's mean exact, and a power of two keeps their sum in range.
    const std::vector<double> origin = row(0);
    const double scale_down = std::ldexp(1, -std::ilogb(double(n_)) - 1);
    Matrix<double> sums(runs_.size(), width_), lows(runs_.size(), width_, INFINITY),
        highs(runs_.size(), width_, -INFINITY);
    for_each_block([&](Index run, Index, const ColumnBlock& block) {
      for (Index j = 0; j < width_; ++j) {
        const std::span column(block.column(j), block.n_rows);
        const auto [low, high] = extremes(column);
        lows(run, j) = std::min(lows(run, j), low), highs(run, j) = std::max(highs(run, j), high);
        sums(run, j) += std::transform_reduce(column.begin(), column.end(), 0.0, std::plus(),
                                              [&](double value) { return (value - origin[j]) * scale_down; });
      }
    });
    for (Index j = 0; j < width_; ++j) {
      double sum = 0, low = origin[j], high = origin[j];
      for (Index run = 0; run < runs_.size(); ++run)
        sum += sums(run, j), low = std::min(low, lows(run, j)), high = std::max(high, highs(run, j));
      if (!std::isfinite(sum)) require_finite(X, "X"), require_finite(y, "y");
      require(high - low < 1e307, j < d_ ? "X" : "y", " must span less than 1e307, but column ",
              j < d_ ? j : j - d_, " runs from ", low, " to ", high);
      const double center = origin[j] + sum / (n_ * scale_down);
      series.centers.push_back(center);
      series.scales.push_back(std::max(high - center, center - low));
    }
    for_each_block(
        [&](Index, Index, const ColumnBlock& block) { block.normalize(series.centers, series.scales); });
  }

  std::vector<double> row(Index index) const {
    const View<double> rows = block_at(index - index % height_).view(width_);
    std::vector<double> values(width_);
    for (Index j = 0; j < width_; ++j) values[j] = rows(index % height_, j);
    return values;
  }

  // PN and KN are the products with the two rows of `probes`.
  void project(const Matrix<double>& probes) {
    for_each_block([&](Index, Index first, const ColumnBlock& block) {
      block.combine(probes, coefficients(first), Update::assign);
    });
  }

  // Fits F, and puts κ = F(PN) in the place of PN.
  Curve fit_curve(Variant variant, Index degree) {
    const std::span partial(coefficients(0).column(0), n_), full(coefficients(0).column(1), n_);
    return variant == Variant::table ? Curve::fit_table(partial, full, runs_.executor())
                                     : Curve::fit_polynomial(partial, full, degree, runs_);
  }

  // Zᵀκ / κᵀκ
  std::vector<double> regress() {
    Matrix<double> sums(runs_.size(), round_up(width_ + 1, kCacheLine / sizeof(double)));
    for_each_block([&](Index run, Index first, const ColumnBlock& block) {
      const ColumnBlock kappa = coefficients(first);
      for (Index j = 0; j < width_; ++j) sums(run, j) += block.dot(j, kappa.data);
      sums(run, width_) += kappa.dot(0, kappa.data);
    });
    for (Index run = 1; run < runs_.size(); ++run) linalg::add_to(sums.row(0), sums.row(run));
    std::vector<double> direction(width_);
    for (Index j = 0; j < width_; ++j) direction[j] = sums(0, j) / sums(0, width_);
    return direction;
  }

  // Z −= κ · direction, unless that is empty; and a survey of what is left.
  Survey subtract(std::span<const double> direction) {
    std::vector<Survey> parts(runs_.size(), {-1, 0, std::vector<double>(width_ - d_)});
    for_each_block([&](Index run, Index first, const ColumnBlock& block) {
      if (!direction.empty()) coefficients(first).subtract_along(direction, block);
      survey(first, block, parts[run]);
    });
    for (const Survey& part : std::span(parts).subspan(1)) {
      parts[0].consider(part.base, part.base_square);
      linalg::add_to(parts[0].output_squares, part.output_squares);
    }
    return parts[0];
  }

 private:
  double work_per_row() const { return 8.0 * (width_ + 3); }

  Index rows_at(Index first) const { return std::min(height_, n_ - first); }
  ColumnBlock block_at(Index first) const {
    return {storage_.strip(0) + first * width_, rows_at(first), height_};
  }
  ColumnBlock coefficients(Index first) const {
    return {storage_.strip(0) + padded_ * width_ + first, rows_at(first), padded_};
  }

  // Calls `visit(run, first row, block)`. A run's blocks come in order, on one thread.
  template <class Visit>
  void for_each_block(Visit visit) {
    runs_.for_each([&](Index run, Index first, Index count) {
      for (const Index end = first + count; first < end; first += height_) visit(run, first, block_at(first));
    });
  }

  void survey(Index first, const ColumnBlock& block, Survey& found) const {
    double squares[ColumnBlock::kMostRows];
    block.row_squares(width_, squares);
    for (Index i = 0; i < block.n_rows; ++i) {
      if (squares[i] <= found.base_square) [[likely]]
        continue;
      double inputs = 0;
      for (Index j = 0; j < d_; ++j) inputs += block.column(j)[i] * block.column(j)[i];
      if (inputs > kVanished) found.consider(first + i, squares[i]);
    }
    for (Index j = d_; j < width_; ++j) found.output_squares[j - d_] += block.dot(j, block.column(j));
  }

  Index n_, d_, width_, height_, padded_;
  RowRuns runs_;
  linalg::Panels<double> storage_;  // as one strip, which starts unwritten and on huge pages
};

void check(const Table& X, const Table& y, Variant variant) {
  require(X.rows() > 0, "X has 0 sample(s) while a minimum of 1 is required");
  require(X.cols() > 0, "X has 0 feature(s) (shape=(", X.rows(), ", 0)) while a minimum of 1 is required.");
  require(y.rows() == X.rows(), "y must have a row for each of the ", X.rows(), " rows of X, but has ",
          y.rows());
  const double n = round_up(X.rows(), kMaxLanes), width = X.cols() + y.cols(),
               n_terms = std::min<double>(X.rows(), width);
  const double tables = variant == Variant::table ? 3 * n * (n_terms + 2) : 0;
  require_memory(8 * (n * (width + 2) + 5 * n_terms * width + tables), "The FTF network",
                 "use fewer rows or columns");
}

// bₓ / (bₓ·bₓ), padded with zeros, above b / (b·b).
Matrix<double> probes_of(std::span<const double> base, Index d) {
  const double input_square = dot(base.first(d), base), square = dot(base, base);
  Matrix<double> probes(2, std::ssize(base));
  for (Index j = 0; j < probes.cols(); ++j)
    probes(0, j) = j < d ? base[j] / input_square : 0, probes(1, j) = base[j] / square;
  return probes;
}

}  // namespace

Series train(const Table& X, const Table& y, Variant variant, Index degree, Executor& executor) {
  check(X, y, variant);
  const Index n = X.rows(), d = X.cols(), width = d + y.cols();
  Series series;
  Residual residual(X, y, executor);
  residual.normalize(X, y, series);

  const Index most_terms = std::min(n, width - std::ranges::count(series.scales, 0));
  std::vector<double> probes, directions;
  Survey survey = residual.subtract({}), best = survey;
  Index n_kept = 0;
  while (std::ssize(series.curves) < most_terms && survey.base >= 0 && survey.total() > n * kExact &&
         survey.total() < kDiverged) {
    const std::vector<double> base = residual.row(survey.base);
    const Matrix<double> pair = probes_of(base, d);
    residual.project(pair);
    series.curves.push_back(residual.fit_curve(variant, degree));
    const std::vector<double> direction = variant == Variant::refit ? residual.regress() : base;
    survey = residual.subtract(direction);
    probes.insert(probes.end(), pair.data(), pair.data() + d);
    directions.insert(directions.end(), direction.begin(), direction.end());
    if (survey.total() * kBeyondRounding < best.total()) best = survey, n_kept = std::ssize(series.curves);
  }

  series.curves.erase(series.curves.begin() + n_kept, series.curves.end());
  series.probes = Matrix<double>(View<double>{probes.data(), n_kept, d});
  series.directions = Matrix<double>(View<double>{directions.data(), n_kept, width});
  for (Index j = 0; j < y.cols(); ++j)
    series.errors.push_back(series.scales[d + j] * std::sqrt(best.output_squares[j] / n));
  return series;
}

}  // namespace rbfnet::ftf
