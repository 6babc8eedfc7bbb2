// Sums over a design's rows that have the same bits on any number of threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "lstsq/design.hpp"

namespace rbfnet::lstsq {

// Flushes partial sums in the order of their tasks. Those that finish early are parked, so that a thread that
// the system has paused does not stop the others until they are `max_lead` tasks ahead.
template <class Partial>
class OrderedFlush {
 public:
  explicit OrderedFlush(Index max_lead) : max_lead_(max_lead) {}

  // Returns a flushed partial to use again, or null.
  std::unique_ptr<Partial> submit(Index task, std::unique_ptr<Partial> partial, Executor& executor) {
    for (; task > next_ + max_lead_; executor.checkpoint()) std::this_thread::yield();
    const std::lock_guard lock(mutex_);
    parked_.emplace(task, std::move(partial));
    for (; auto node = parked_.extract(next_); ++next_) {
      node.mapped()->flush();
      spare_.push_back(std::move(node.mapped()));
    }
    if (spare_.empty()) return nullptr;
    partial = std::move(spare_.back());
    spare_.pop_back();
    return partial;
  }

 private:
  Index max_lead_;
  std::atomic<Index> next_ = 0;
  std::mutex mutex_;
  std::map<Index, std::unique_ptr<Partial>> parked_;
  std::vector<std::unique_ptr<Partial>> spare_;
};

// Cuts the rows into runs. Each is summed, block by block, into a `Partial(arguments...)` through
// `add(block, n_rows, update)`; its `flush()` then moves that to the total.
template <class Partial, class... Arguments>
void sum_over_rows(const Design& design, double work_per_row, Executor& executor, Arguments&... arguments) {
  constexpr Index kParkedValues = 1 << 21;
  const Index n = design.n_rows;
  const Index run_size = linalg::kBlockSide * std::clamp<Index>(n / (64 * linalg::kBlockSide), 2, 16);
  const double work = n * (work_per_row + design.work_per_row + 16.0 * design.width());
  OrderedFlush<Partial> total(kParkedValues / ((design.n_columns + kMaxLanes) * design.width() + 1));
  executor.run(ceil_div(n, run_size), work, [&](Executor::Tasks& tasks) {
    auto task = tasks.next();
    if (!task) return;
    linalg::Panels<double> block(std::min(n, linalg::kBlockSide), design.width());
    for (std::unique_ptr<Partial> partial; task; task = tasks.next()) {
      if (!partial) partial = std::make_unique<Partial>(arguments...);
      const Range run = Range{0, n}.piece(*task, run_size);
      for (Index i = 0; i * linalg::kBlockSide < run.size(); ++i) {
        const Range rows = run.piece(i, linalg::kBlockSide);
        design.load(rows, block);
        partial->add(block, rows.size(), i == 0 ? Update::assign : Update::add);
        executor.checkpoint();
      }
      partial = total.submit(*task, std::move(partial), executor);
    }
  });
}

}  // namespace rbfnet::lstsq
