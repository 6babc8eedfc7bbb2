#include "networks/rmlp/folds.hpp"

#include <cmath>

#include "networks/rmlp/segments.hpp"

namespace rbfnet::rmlp {
namespace {

// All exact fits tie, and so do all failures.
double log_error(const Candidate& candidate, Index restart) {
  const double error = mean_of(candidate.errors.row(restart));
  return std::log(error < 1e20 ? error + 1e-16 : 1e20);
}

}  // namespace

RowBlocks::RowBlocks(std::span<const Range> records, Index longest) {
  const Index size = std::clamp<Index>(count_rows(records) / (2 * kMaxFolds), 1, longest);
  for (const Range& record : records)
    for (Index i = 0; i * size < record.size(); ++i) blocks_.push_back(record.piece(i, size));
}

std::vector<Range> RowBlocks::select(Index fold, bool is_inside, Index limit) const {
  std::vector<Range> blocks, spans;
  for (Index i = 0; i < std::ssize(blocks_); ++i)
    if ((i % n_folds() == fold) == is_inside) blocks.push_back(blocks_[i]);
  const double fraction = std::min(1.0, double(limit) / count_rows(blocks));
  for (Index i = 0; i < std::ssize(blocks); ++i) {
    if (std::ceil(i * fraction) == std::ceil((i + 1) * fraction)) continue;
    if (!spans.empty() && spans.back().end == blocks[i].begin) {
      spans.back().end = blocks[i].end;
    } else {
      spans.push_back(blocks[i]);
    }
  }
  return spans;
}

std::vector<double> Candidate::pooled_errors() const {
  std::vector<double> means(errors.cols());
  for (Index r = 0; r < errors.rows(); ++r) linalg::add_to(means, errors.row(r));
  for (double& mean : means) mean /= errors.rows();
  return means;
}

Verdict judge(const Candidate& rich, const Candidate& simple, Index n_rows) {
  constexpr double kLeastGain = 0.02, kLuck = 16, kClearLoss = 0.1;
  const Index n = simple.errors.rows();
  std::vector<double> gains(n);
  for (Index r = 0; r < n; ++r) gains[r] = log_error(simple, r) - log_error(rich, r);
  const double mean = mean_of(gains);
  for (double& gain : gains) gain -= mean;
  const double standard_error = n > 1 ? std::sqrt(dot(gains, gains) / (n * (n - 1))) : 0;
  if (mean > std::max(kLeastGain, standard_error) + kLuck / n_rows) return Verdict::better;
  return mean < -kClearLoss - standard_error ? Verdict::worse : Verdict::similar;
}

}  // namespace rbfnet::rmlp
