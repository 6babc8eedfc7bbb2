// Runs of rows that are passed over again and again.
#pragma once

#include <atomic>
#include <thread>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::ftf {

// A thread takes first the runs that it had in the last pass. Moving a run between cores that share no cache
// costs several times the arithmetic of a pass.
class RowRuns {
 public:
  RowRuns(Index n_rows, Index run_size, double work_per_row, Executor& executor)
      : n_rows_(n_rows),
        run_size_(run_size),
        work_(n_rows * work_per_row),
        executor_(executor),
        claims_(ceil_div(n_rows, run_size)) {}

  Index size() const { return std::ssize(claims_); }
  Executor& executor() const { return executor_; }

  // Calls `visit(run, first row, number of rows)` for each run.
  template <class Visit>
  void for_each(Visit visit) {
    const auto caller = std::this_thread::get_id();
    ++pass_;
    executor_.run(size(), work_, [&](Executor::Tasks&) {
      const auto self = std::this_thread::get_id();
      const auto try_run = [&](Index run) {
        Claim& claim = claims_[run];
        if (claim.pass == pass_ || claim.pass.exchange(pass_) == pass_) return;
        claim.owner = self;
        visit(run, run * run_size_, std::min(run_size_, n_rows_ - run * run_size_));
        executor_.checkpoint();
      };
      // The caller works upwards and the others downwards, so that they meet at the edge of their shares.
      for (const bool takes_any : {false, true})
        for (Index i = 0; i < size(); ++i)
          if (const Index run = self == caller ? i : size() - 1 - i; takes_any || claims_[run].owner == self)
            try_run(run);
    });
  }

 private:
  struct alignas(kCacheLine) Claim {
    std::atomic<Index> pass = 0;
    std::atomic<std::thread::id> owner = std::thread::id();
  };

  Index n_rows_, run_size_, pass_ = 0;
  double work_;
  Executor& executor_;
  std::vector<Claim> claims_;
};

}  // namespace rbfnet::ftf
