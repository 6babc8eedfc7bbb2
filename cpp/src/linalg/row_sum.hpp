// Sums over a design's rows that have the same bits on any number of threads.
#pragma once

#include <atomic>
#include <thread>

#include "linalg/design.hpp"

namespace rbfnet {

// Cuts the rows into runs. Each thread sums a run, block by block, into its own `make_partial()`, through
// `partial.add(block, n_rows, update)`; `partial.flush()` then moves that to the total, in the runs' order.
template <class T, class MakePartial>
void sum_over_rows(const Design& design, double work_per_row, Executor& executor, MakePartial make_partial) {
  const Index n = design.n_rows;
  const Index run_size = kBlockSide * std::clamp<Index>(n / (64 * kBlockSide), 2, 16);
  const double work = n * (work_per_row + design.work_per_row + 16.0 * design.width());
  std::atomic<Index> flushed = 0;
  executor.run(ceil_div(n, run_size), work, [&](Executor::Tasks& tasks) {
    auto task = tasks.next();
    if (!task) return;
    Panels<T> block(std::min(n, kBlockSide), design.width());
    auto partial = make_partial();
    for (; task; task = tasks.next()) {
      const Range run = Range{0, n}.piece(*task, run_size);
      for (Index i = 0; i * kBlockSide < run.size(); ++i) {
        const Range rows = run.piece(i, kBlockSide);
        design.load(rows, block);
        partial.add(block, rows.size(), i == 0 ? Update::assign : Update::add);
        executor.checkpoint();
      }
      for (; flushed != *task; executor.checkpoint()) std::this_thread::yield();
      partial.flush();
      ++flushed;
    }
  });
}

}  // namespace rbfnet
