#include "lstsq/gram.hpp"

#include <cmath>
#include <utility>

#include "lstsq/row_sum.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::lstsq {
namespace {

// A rectangle of [A | B]ᵀA. What lies above the diagonal is left out.
struct Tile {
  Range rows, cols;
};

// One thread's sums for a tile, on their way to the total.
class TileSums {
 public:
  TileSums(NormalEquations& total, Tile tile)
      : total_(total),
        tile_(tile),
        sums_(tile.rows.size(), round_up(tile.cols.size(), kernels<double>().lanes)),
        squares_(tile.cols.begin == 0 ? tile.rows.size() : 0) {}

  void add(const linalg::Panels<double>& block, Index n_rows, Update update) {
    for (Index i = 0; i * linalg::kBlockSide < n_rows; ++i, update = Update::add) {
      const Range depth = Range{0, n_rows}.piece(i, linalg::kBlockSide);
      for (Index group = 0; group * linalg::kBlockSide < tile_.rows.size(); ++group)
        add_products(block, depth, tile_.rows.piece(group, linalg::kBlockSide), update);
    }
    if (!squares_.empty()) add_target_squares(block, n_rows);
  }

  void flush() {
    const Index p = total_.gram.rows(), lanes = sums_.lanes();
    for (Index i = tile_.rows.begin; i < tile_.rows.end; ++i) {
      const Index row = i - tile_.rows.begin, end = std::min(i + 1, tile_.cols.end);
      for (Index col = tile_.cols.begin; col < end; col += lanes) {
        const double* sums = sums_.strip(col - tile_.cols.begin, row);
        const Index width = std::min(lanes, end - col);
        if (i < p) {
          double* __restrict gram = &total_.gram(i, col);
          for (Index j = 0; j < width; ++j) gram[j] += sums[j];
        } else {
          for (Index j = 0; j < width; ++j) total_.moments(col + j, i - p) += sums[j];
        }
      }
      if (i >= p && !squares_.empty()) total_.target_squares[i - p] += std::exchange(squares_[row], 0.0);
    }
  }

 private:
  // The strips of `rows` stay in L2, and each strip of the tile's columns in L1 while they pass.
  void add_products(const linalg::Panels<double>& block, Range depth, Range rows, Update update) {
    for (Index col = tile_.cols.begin; col < std::min(tile_.cols.end, rows.end); col += block.lanes()) {
      const Range below{std::max(rows.begin, col), rows.end};
      double* out = sums_.strip(col - tile_.cols.begin, below.begin - tile_.rows.begin);
      block.multiply_transposed(depth, below, block.strip(col, depth.begin), out, update);
    }
  }

  void add_target_squares(const linalg::Panels<double>& block, Index n_rows) {
    const Index lanes = block.lanes(), first = std::max(tile_.rows.begin, total_.gram.rows());
    for (Index col = first; col < tile_.rows.end; col += lanes - col % lanes) {
      const Index width = std::min(lanes - col % lanes, tile_.rows.end - col);
      linalg::add_column_squares(View<double>{&block(0, col), n_rows, width, lanes},
                                 &squares_[col - tile_.rows.begin]);
    }
  }

  NormalEquations& total_;
  Tile tile_;
  linalg::Panels<double> sums_;
  std::vector<double> squares_;  // kept by the tiles of the first column
};

double product_work_per_row(const Design& design) {
  return double(design.n_columns) * (design.n_columns + 2 * design.n_targets + kMaxLanes);
}

// Threads take different rows, and each keeps a whole matrix of sums.
void share_rows(const Design& design, NormalEquations& total, Executor& executor) {
  const Tile whole{{0, design.width()}, {0, design.n_columns}};
  sum_over_rows<TileSums>(design, product_work_per_row(design), executor, total, whole);
}

// Threads load a deep block of rows together, and then take different tiles of the result.
void share_tiles(const Design& design, NormalEquations& total, Executor& executor) {
  constexpr Index kDepth = 8 * linalg::kBlockSide;
  const Index side = std::clamp(design.width() / (8 * kMaxLanes) * kMaxLanes, kMaxLanes, linalg::kBlockSide);
  const Range all_rows{0, design.width()}, all_cols{0, design.n_columns};
  std::vector<Tile> tiles;
  for (Index j = 0; j * side < all_cols.end; ++j)
    for (Index i = j; i * side < all_rows.end; ++i)
      tiles.push_back({all_rows.piece(i, side), all_cols.piece(j, side)});

  linalg::Panels<double> block(std::min(design.n_rows, kDepth), design.width());
  for (Index i = 0; i * kDepth < design.n_rows; ++i) {
    const Range rows = Range{0, design.n_rows}.piece(i, kDepth);
    design.load(rows, block, executor);
    executor.for_each(std::ssize(tiles), rows.size() * product_work_per_row(design), [&](Index task) {
      TileSums sums(total, tiles[task]);
      sums.add(block, rows.size(), Update::assign);
      sums.flush();
    });
  }
}

void mirror_lower_triangle(Matrix<double>& matrix, Executor& executor) {
  constexpr Index kStep = 16;
  const View<double> all = matrix.view();
  executor.for_each(ceil_div(all.rows, kStep), 8.0 * matrix.size(), [&](Index task) {
    const auto [begin, end] = Range{0, all.rows}.piece(task, kStep);
    copy(part(all, {begin, end}, {0, begin}).transposed(), part(all, {0, begin}, {begin, end}));
    for (Index i = begin; i < end; ++i)
      for (Index j = begin; j < i; ++j) all(j, i) = all(i, j);
  });
}

}  // namespace

NormalEquations& NormalEquations::operator+=(const NormalEquations& other) {
  require(moments.rows() == other.moments.rows() && moments.cols() == other.moments.cols(),
          "normal equations must have ", moments.rows(), " columns and ", moments.cols(),
          " targets to be added, but have ", other.moments.rows(), " and ", other.moments.cols());
  linalg::add_to(gram.values(), other.gram.values());
  linalg::add_to(moments.values(), other.moments.values());
  linalg::add_to(target_squares, other.target_squares);
  total_weight += other.total_weight;
  n_rows += other.n_rows;
  return *this;
}

// The sums of squares bound every other element.
bool NormalEquations::is_finite() const {
  for (Index j = 0; j < gram.rows(); ++j)
    if (!std::isfinite(gram(j, j))) return false;
  return std::ranges::all_of(target_squares, [](double sum) { return std::isfinite(sum); });
}

NormalEquations normal_equations(const Design& design, Executor& executor) {
  const Index n = design.n_rows, p = design.n_columns, k = design.n_targets;
  require_memory(16.0 * p * design.width(), "a least-squares fit", "use fewer centres or columns");
  NormalEquations total{
      {p, p}, {p, k}, std::vector<double>(k), design.total_weight(), n, design.n_unpenalized};
  // A matrix for each thread pays while it stays in cache and there are rows enough to go round.
  const Index size = p * design.width();
  const bool by_rows = size <= 150 * 150 || (size <= 1100 * 1100 && n >= 32 * linalg::kBlockSide);
  by_rows ? share_rows(design, total, executor) : share_tiles(design, total, executor);
  mirror_lower_triangle(total.gram, executor);
  return total;
}

}  // namespace rbfnet::lstsq
