// Rows grouped by cluster, with bounds on their distances.
#pragma once

#include <vector>

#include "cluster/nearest.hpp"

namespace rbfnet::cluster {

// Parallel arrays, so that the passes over them are vectorised.
struct Members {
  explicit Members(Index size) : rows(size), upper(size), lower(size) {}

  std::vector<Index> rows;
  std::vector<float> upper, lower;  // on the distances to the row's own centre, and to any other
};

// The members of one cluster within one block.
struct Run {
  Index label, first, count;
  Index slot;  // distinct for each run, and ascending
};

// Members are sorted by label, and cut into equal blocks, which are the tasks of every pass.
class Partition {
 public:
  // Gives each row to its nearest centre.
  Partition(const Rows& data, const Matrix<double>& centers, Executor& executor);

  Index n_clusters() const { return std::ssize(n_stayed_); }
  Index block_size() const { return block_size_; }
  Index n_blocks() const { return ceil_div(std::ssize(labels), block_size_); }
  Index n_slots() const { return n_blocks() + std::ssize(starts_); }
  std::vector<Run> runs(Index block) const;
  std::span<const Index> rows(Index label) const {
    return std::span(members.rows).first(starts_[label + 1]).subspan(starts_[label]);
  }
  std::span<const Index> rows(const Run& run) const {
    return {&members.rows[run.first], std::size_t(run.count)};
  }

  template <class Task>
  void for_each_run(double work_per_row, Executor& executor, Task task) const {
    executor.for_each(n_blocks(), work_per_row * labels.size(), [&](Index block) {
      for (const Run& run : runs(block)) task(run);
    });
  }

  // Sorts the members again after their labels have changed.
  void regroup(Executor& executor);

  // The rows that the last regrouping brought into a cluster, and those that it took out, in pieces.
  std::span<const Index> arrivals(Index label) const { return rows(label).subspan(n_stayed_[label]); }
  std::span<const std::span<const Index>> departures(Index label) const {
    return {&departures_[first_slots_[label]], &departures_[first_slots_[label + 1]]};
  }

  Members members;
  std::vector<Label> labels;  // of the members, in their order

 private:
  Index move_leavers_back(const Run& run);
  void move_members(Index from, Index count, Index to);

  Index block_size_;
  std::vector<Index> starts_;  // where each cluster begins, and where the last ends
  Members spare_;              // the members in their previous order
  std::vector<Index> n_stayed_, first_slots_;
  std::vector<std::span<const Index>> departures_;  // by the previous slots
};

}  // namespace rbfnet::cluster
