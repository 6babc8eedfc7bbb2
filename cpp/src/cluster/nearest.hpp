// The nearest centre to each row.
//
// Distances are expanded into float32 products, whatever the rows' precision, and carry an error bound. Where
// that leaves the winner in doubt, the few contenders are measured by subtraction in float64. So the answer
// is always that of float64, with ties going to the first centre.
#pragma once

#include <cfloat>
#include <vector>

#include "cluster/rows.hpp"

namespace rbfnet::cluster {

// Float32 bounds on a distance.
inline float at_least(double distance) { return float(distance * (1 + 0x1p-22)) + FLT_MIN; }
inline float at_most(double distance) { return float(std::min<double>(distance * (1 - 0x1p-22), FLT_MAX)); }

struct Match {
  Label label;
  float upper;  // that centre is no further than this,
  float lower;  // and every other candidate at least this far
};

// Centres prepared for searching. They must outlive it.
class Candidates {
 public:
  Candidates() = default;
  explicit Candidates(const Matrix<double>& centers);

  // Becomes the centres in `labels`, which ascend. Searches are fastest for rows near `origin`.
  void assign(const Matrix<double>& centers, std::span<const Index> labels, std::span<const double> origin);

  Index size() const { return std::ssize(labels_); }

 private:
  friend class Search;
  Frame frame() const;

  const Matrix<double>* centers_ = nullptr;
  std::vector<Index> labels_;
  std::vector<double> origin_, distances_;
  double scale_ = 1;
  Buffer<float> scaled_origin_, points_, norms_;
};

// One thread's working memory for searches. Each takes at most `width()` rows.
class Search {
 public:
  Search(Index max_candidates, Index n_features);

  Index width() const { return width_; }

  std::span<const Match> find(const Rows& data, std::span<const Index> rows, const Candidates& candidates);

  // The second nearest of at least two candidates to rows[lane], after `find` on the same rows.
  Label runner_up(const Rows& data, std::span<const Index> rows, Index lane,
                  const Candidates& candidates) const;

  // Row i of `out` gets lower bounds on the distances from rows[i] to every candidate, below FLT_MAX.
  void bound_distances(const Rows& data, std::span<const Index> rows, const Candidates& candidates,
                       View<float> out);

 private:
  Match settle(const Rows& data, Index row, Index lane, const Candidates& candidates, float square,
               Label excluded = -1) const;

  Index width_ = kernels<float>().lanes;
  Buffer<float> panels_, tile_;
  Ranking ranking_;
  Match matches_[kMaxLanes];
};

// Calls `visit(search, rows)`, from any thread, for runs of consecutive rows that cover the data and fit a
// search.
void search_all(const Rows& data, Index n_candidates, Executor& executor,
                const std::function<void(Search&, std::span<const Index>)>& visit);

// Calls `found(first, matches)`, from any thread, for runs of consecutive rows that cover the data.
void match_all(const Rows& data, const Matrix<double>& centers, Executor& executor,
               const std::function<void(Index, std::span<const Match>)>& found);

}  // namespace rbfnet::cluster
