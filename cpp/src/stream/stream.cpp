#include "stream/stream.hpp"

#include <cmath>

namespace rbfnet::stream {
namespace {

// Rows are checked before they are buffered, or their overflow would fail every later flush.
void require_summable(const Problem& problem, const data::Samples& samples, const Matrix<double>& rows,
                      Executor& executor) {
  constexpr double kModerate = 1e60;
  bool is_moderate = growth(problem.units.basis) == 0 && !problem.regressors.is_normalized();
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const double value : rows.row(i).first(rows.cols() - 1)) is_moderate &= std::abs(value) < kModerate;
    is_moderate &= samples.weight(i) < kModerate * problem.settings.weight_unit;
  }
  if (is_moderate) return;
  const data::Samples weighted = problem.prepare(samples);
  const Matrix<double> design = problem.regressors.design(weighted).store(executor);
  train::require_squarable(dot(design.values(), design.values()) < 1e300);
}

}  // namespace

Stream Stream::with_rows(const data::Samples& samples, Executor& executor) const {
  constexpr Index kMostCells = 1 << 22, kMostBlocks = 1024;
  const Index n = samples.size(), d = samples.n_features(),
              k = samples.has_labels() ? 1 : samples.n_outputs();
  const Index enough = std::min(learner_->batch_size(), kMostCells / (d + k));
  if (n >= enough) return Stream(flushed(executor)->with_rows(samples, executor));

  Block block{buffer_,
              {n, d + k + 1},
              n + (buffer_ ? buffer_->n_rows_in_all : 0),
              1 + (buffer_ ? buffer_->n_blocks : 0)};
  copy(samples.features().view(), block.rows.view().col_range(0, d));
  if (!samples.has_labels()) copy(samples.targets(0, n).view(), block.rows.view().col_range(d, k));
  for (Index i = 0; i < n; ++i) {
    if (samples.has_labels()) block.rows(i, d) = samples.label(i);
    block.rows(i, d + k) = samples.weight(i);
  }
  require_summable(learner_->problem(), samples, block.rows, executor);
  const bool is_full = block.n_rows_in_all >= enough || block.n_blocks >= kMostBlocks;
  Stream next = *this;
  next.buffer_ = std::make_shared<Block>(std::move(block));
  return is_full ? Stream(next.flushed(executor)) : next;
}

Learner::Pointer Stream::flushed(Executor& executor) const {
  if (!buffer_) return learner_;
  Matrix<double> rows(buffer_->n_rows_in_all, buffer_->rows.cols());
  for (const Block* block = buffer_.get(); block; block = block->earlier.get())
    std::ranges::copy(block->rows.values(), &rows(block->n_rows_in_all - block->rows.rows(), 0));
  const View<const double> all = rows;
  const Problem& problem = learner_->problem();
  const Index d = problem.n_features();
  const Matrix<double> weights(all.col_range(all.cols - 1, 1));
  return learner_->with_rows({all.col_range(0, d), all.col_range(d, all.cols - d - 1), weights.values(),
                              problem.settings.n_classes, executor, problem.nan()},
                             executor);
}

}  // namespace rbfnet::stream
