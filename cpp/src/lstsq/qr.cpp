#include "lstsq/qr.hpp"

#include <bit>
#include <cmath>
#include <vector>

#include "runtime/host.hpp"

namespace rbfnet::lstsq {
namespace {

constexpr Index kDepth = 4 * kMaxLanes;
constexpr Index kMaxWidth = kMaxLanes / 2;  // of a float64 strip
constexpr double kNegligibleSquare = 1e-280;

// The reflections that fold one strip of a block of new rows into R. Reflection i has the vector
// (heads[i] at R's row i; column i of the strip), and their product is I − V Tᵀ Vᵀ.
class Reflections {
 public:
  Reflections(linalg::Panels<double>& r, linalg::Panels<double>& block, Index n_rows, Index col)
      : r_(r), block_(block), col_(col), vectors_(block.strip_view(col, {0, n_rows}, r.rows())) {
    for (Index i = 0; i < vectors_.cols; ++i) reflect_column(i);
  }

  // Applies them to a later strip of R and of the block.
  void apply(Index col) const {
    const Index lanes = simd_.lanes, count = vectors_.cols;
    alignas(kCacheLine) double dots[kMaxWidth * kMaxWidth], steps[kMaxWidth * kMaxWidth];
    double* top = r_.strip(col, col_);
    simd_.scale_rows(top, count, heads_, dots);
    simd_.product(vectors_.transposed(), block_.strip(col), lanes, dots, lanes, Update::add);
    simd_.product({t_[0], count, count, kMaxWidth}, dots, lanes, steps, lanes, Update::assign);
    simd_.product(vectors_, steps, lanes, block_.strip(col), lanes, Update::subtract);
    simd_.scale_rows(steps, count, heads_, steps);
    for (Index i = 0; i < count * lanes; ++i) top[i] -= steps[i];
  }

 private:
  void reflect_column(Index i) {
    const Index lanes = simd_.lanes;
    const View<const double> column = vectors_.col_range(i, 1);
    double dots[kMaxWidth], steps[kMaxWidth] = {};
    simd_.product(column.transposed(), vectors_.data, lanes, dots, lanes, Update::assign);
    if (dots[i] < kNegligibleSquare) return;

    double* top = r_.strip(col_, col_ + i);
    const double diagonal = -std::copysign(std::sqrt(top[i] * top[i] + dots[i]), top[i]);
    heads_[i] = top[i] - diagonal;
    top[i] = diagonal;
    const double factor = t_[i][i] = -1 / (diagonal * heads_[i]);
    for (Index j = i + 1; j < lanes; ++j) {
      steps[j] = factor * (heads_[i] * top[j] + dots[j]);
      top[j] -= heads_[i] * steps[j];
    }
    simd_.product(column, steps, lanes, vectors_.data, lanes, Update::subtract);
    for (Index j = 0; j < i; ++j)
      for (Index l = 0; l <= j; ++l) t_[i][l] -= factor * (dots[j] * t_[j][l]);
  }

  const Kernels<double>& simd_ = kernels<double>();
  linalg::Panels<double>&r_, &block_;
  Index col_;
  View<double> vectors_;
  double heads_[kMaxWidth] = {}, t_[kMaxWidth][kMaxWidth] = {};
};

// Folds rows of `block`, which are zero before column `first`, into `r`. The block is destroyed.
void absorb(linalg::Panels<double>& r, linalg::Panels<double>& block, Index n_rows, Index first,
            Executor& executor) {
  const Index lanes = r.lanes();
  for (Index col = first; col < r.rows(); col += lanes) {
    const Reflections reflections(r, block, n_rows, col);
    const Index n_later = ceil_div(r.cols() - col, lanes) - 1;
    executor.for_each_range(n_later, 4.0 * n_rows * lanes * lanes, [&](Index begin, Index count) {
      for (Index i = begin; i < begin + count; ++i) reflections.apply(col + (i + 1) * lanes);
    });
  }
  executor.checkpoint();
}

void absorb_rows(linalg::Panels<double>& r, const Design& design, Range rows, Executor& executor) {
  linalg::Panels<double> block(std::min(kDepth, rows.size()), design.width());
  for (Index i = 0; i * kDepth < rows.size(); ++i) {
    const Range piece = rows.piece(i, kDepth);
    design.load(piece, block, executor);
    absorb(r, block, piece.size(), 0, executor);
  }
}

void absorb_triangle(linalg::Panels<double>& r, const linalg::Panels<double>& other, Executor& executor) {
  linalg::Panels<double> block(kDepth, r.cols());
  for (Index i = 0; i * kDepth < r.rows(); ++i) {
    const Range rows = Range{0, r.rows()}.piece(i, kDepth);
    for (Index col = rows.begin; col < r.cols(); col += r.lanes())
      std::copy_n(other.strip(col, rows.begin), rows.size() * r.lanes(), block.strip(col));
    absorb(r, block, rows.size(), rows.begin, executor);
  }
}

// Threads take parts of the rows if those far outnumber the columns and a triangle each is small.
// With one part they share the columns instead.
Index count_parts(const Design& design) {
  const Index most = std::min(design.n_rows / (2 * design.n_columns + kDepth),
                              (Index(1) << 23) / (design.n_columns * design.width() + 1));
  return most < 4 ? 1 : Index(std::bit_floor(std::uint64_t(std::min<Index>(most, 32))));
}

}  // namespace

linalg::Panels<double> triangularize(const Design& design, double ridge, Executor& executor) {
  const Index n = design.n_rows, p = design.n_columns, n_parts = count_parts(design);
  require_memory(24.0 * p * design.width(), "a least-squares fit", "use fewer centres or columns");
  const Index part_size = round_up(ceil_div(n, n_parts), kMaxLanes);
  const double work_per_row = 2.0 * p * design.width() + design.work_per_row;
  std::vector<linalg::Panels<double>> parts;
  for (Index i = 0; i < n_parts; ++i) parts.emplace_back(p, design.width());
  executor.for_each(n_parts, n * work_per_row, [&](Index i) {
    parts[i].clear();
    for (Index j = 0; i == 0 && j < design.n_penalized(); ++j) parts[i](j, j) = std::sqrt(ridge);
    if (i * part_size < n) absorb_rows(parts[i], design, Range{0, n}.piece(i, part_size), executor);
  });
  for (Index half = n_parts / 2; half > 0; half /= 2)
    executor.for_each(half, half * p * work_per_row,
                      [&](Index i) { absorb_triangle(parts[i], parts[i + half], executor); });
  return std::move(parts[0]);
}

}  // namespace rbfnet::lstsq
