#include "lstsq/minimum_norm.hpp"

#include <cmath>
#include <numeric>

#include "lstsq/dual.hpp"

namespace rbfnet::lstsq {
namespace {

// Householder QR in place. The next column is always the one least explained by those before it.
class PivotedQr {
 public:
  PivotedQr(linalg::Panels<double>& system, Index n_columns, double tolerance, Executor& executor)
      : system_(system),
        order_(n_columns),
        full_(round_up(system.cols(), system.lanes())),
        vector_(system.rows()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (Index col = 0; col < n_columns; col += system.lanes())
      linalg::add_column_squares(system.strip_view(col, {0, system.rows()}, n_columns), &full_[col]);
    left_ = measured_ = full_;
    for (; rank_ < std::min(system.rows(), n_columns); ++rank_) {
      Index pivot = rank_;
      double most = 0;
      for (Index j = rank_; j < n_columns; ++j)
        if (left_[j] > most * full_[j]) most = left_[j] / full_[j], pivot = j;
      if (most <= tolerance * tolerance) break;
      swap_columns(rank_, pivot);
      reflect(executor);
    }
  }

  Index rank() const { return rank_; }
  Index original_column(Index col) const { return order_[col]; }

 private:
  void swap_columns(Index a, Index b) {
    const View<double> first = system_.column(a), second = system_.column(b);
    for (Index i = 0; i < first.rows; ++i) std::swap(first(i, 0), second(i, 0));
    std::swap(order_[a], order_[b]);
    for (auto* squares : {&full_, &left_, &measured_}) std::swap((*squares)[a], (*squares)[b]);
  }

  void reflect(Executor& executor) {
    const Kernels<double>& simd = kernels<double>();
    const Index lanes = simd.lanes, height = system_.rows() - rank_, first = rank_ / lanes;
    const View<double> vector{vector_.data(), height, 1};
    system_.get(rank_, rank_, vector);
    double square = 0;
    linalg::add_column_squares(vector, &square);
    const double diagonal = -std::copysign(std::sqrt(square), vector_[0]);
    vector_[0] -= diagonal;
    const double factor = -1 / (diagonal * vector_[0]);
    const Index n_strips = ceil_div(system_.cols(), lanes) - first;
    executor.for_each_range(n_strips, 12.0 * height * lanes, [&](Index begin, Index count) {
      for (Index col = (first + begin) * lanes; count-- > 0; col += lanes) {
        double steps[kMaxLanes];
        simd.product(vector.transposed(), system_.strip(col, rank_), lanes, steps, lanes, Update::assign);
        simd.scale_rows(steps, 1, &factor, steps);
        simd.product(vector, steps, lanes, system_.strip(col, rank_), lanes, Update::subtract);
        shorten(col);
      }
    });
  }

  // Takes the finished row out of a strip's lengths, and measures them afresh before that cancels too far.
  void shorten(Index col) {
    const Index end = std::min(col + system_.lanes(), std::ssize(order_));
    const double* row = system_.strip(col, rank_);
    bool stale = false;
    for (Index j = std::max(col, rank_ + 1); j < end; ++j) {
      left_[j] -= row[j - col] * row[j - col];
      stale |= left_[j] < 1e-8 * measured_[j];
    }
    if (!stale) return;
    std::fill_n(&left_[col], end - col, 0.0);
    linalg::add_column_squares(system_.strip_view(col, {rank_ + 1, system_.rows()}, end), &left_[col]);
    std::copy_n(&left_[col], end - col, &measured_[col]);
  }

  linalg::Panels<double>& system_;
  std::vector<Index> order_;
  // Each column's squared length: whole, below the finished rows, and the latter when last measured.
  std::vector<double> full_, left_, measured_;
  std::vector<double> vector_;
  Index rank_ = 0;
};

// The shortest (x, z), stacked, with x + Kz = basic.
Matrix<double> shortest_solution(const Matrix<double>& k, const Matrix<double>& basic, Executor& executor) {
  auto [x, z, gap] = solve_dual(k, 1, dual_factor(k, 1, executor), basic, executor);
  // Where columns of very different lengths leave more than rounding, the fit matters more than the norm.
  for (Index i = 0; i < gap.size(); ++i)
    if (std::abs(gap.data()[i]) > 1e-14 * std::abs(basic.data()[i])) x.data()[i] += gap.data()[i];
  Matrix<double> stacked(x.rows() + z.rows(), x.cols());
  std::ranges::copy(z.values(), std::ranges::copy(x.values(), stacked.data()).out);
  return stacked;
}

}  // namespace

Matrix<double> back_substitute(const linalg::Triangle& upper, Range cols, Executor& executor) {
  const Index n = upper.size(), lanes = upper.panels.lanes();
  Matrix<double> result(n, cols.size());
  executor.for_each(ceil_div(cols.size(), lanes), (n + 32.0) * n * cols.size(), [&](Index task) {
    const Range piece = cols.piece(task, lanes);
    linalg::Panels<double> panel(n, piece.size());
    upper.panels.get(0, piece.begin, panel.strip_view(0, {0, n}, piece.size()));
    upper.backward(panel.strip(0));
    panel.get(0, 0, result.view().col_range(piece.begin - cols.begin, piece.size()));
  });
  return result;
}

Matrix<double> solve_minimum_norm(linalg::Panels<double> system, Index n_columns, double tolerance,
                                  Executor& executor) {
  const Range targets{n_columns, system.cols()};
  const PivotedQr qr(system, n_columns, tolerance, executor);
  Matrix<double> solution(n_columns, targets.size());
  if (qr.rank() == 0) return solution;
  const linalg::Triangle upper(std::move(system), qr.rank());
  Matrix<double> pivoted = back_substitute(upper, targets, executor);
  if (qr.rank() < n_columns)
    pivoted = shortest_solution(back_substitute(upper, {qr.rank(), n_columns}, executor), pivoted, executor);
  for (Index j = 0; j < n_columns; ++j)
    std::ranges::copy(pivoted.row(j), solution.row(qr.original_column(j)).begin());
  return solution;
}

}  // namespace rbfnet::lstsq
