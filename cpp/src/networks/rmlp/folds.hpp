// How the rows are shared between training and validation, and how validation errors are compared.
#pragma once

#include "linalg/panels.hpp"
#include "networks/rmlp/network.hpp"

namespace rbfnet::rmlp {

inline constexpr Index kMaxFolds = 4;

// Blocks of consecutive rows go to the folds in turn, so that each fold sees every part of the records.
// Of long records, each set of spans keeps evenly spread blocks with about `limit` rows.
class RowBlocks {
 public:
  RowBlocks(std::span<const Range> records, Index longest);

  Index n_folds() const { return std::min(kMaxFolds, std::ssize(blocks_)); }
  std::vector<Range> all(Index limit) const { return select(-1, false, limit); }
  std::vector<Range> training(Index fold, Index limit) const { return select(fold, false, limit); }
  std::vector<Range> held_out(Index fold, Index limit) const { return select(fold, true, limit); }

 private:
  std::vector<Range> select(Index fold, bool is_inside, Index limit) const;

  std::vector<Range> blocks_;
};

// One setting, trained once for each restart.
struct Candidate {
  double decay;
  std::vector<Network> nets;
  Matrix<double> errors;  // restarts × outputs: mean squares on the rows that each held out

  std::vector<double> pooled_errors() const;
};

enum class Verdict { better, similar, worse };

// A richer model is better only if its gain exceeds both the variation between folds and the sampling error
// of `n_rows` rows.
Verdict judge(const Candidate& rich, const Candidate& simple, Index n_rows);

inline double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

}  // namespace rbfnet::rmlp
