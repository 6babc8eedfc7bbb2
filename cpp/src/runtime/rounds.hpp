// Thousands of short rounds on one team of threads.
#pragma once

#include <atomic>
#include <numeric>
#include <thread>
#include <vector>

#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"
#include "runtime/oversubscription.hpp"

namespace rbfnet {

// How one thread waits for the others' tasks. If it has waited longer than it has worked, the cores are
// oversubscribed, and it sleeps for a while, so that fewer threads go on without stalls.
class StageWaiter {
 public:
  StageWaiter(const std::atomic<Index>& finished, Index n_tasks, Executor& executor)
      : finished_(finished), n_tasks_(n_tasks), executor_(executor) {}

  void wait_for(Index count) {
    constexpr Index kSpins = 100'000;
    for (Index spin = 0; spin < kSpins; ++spin)
      if (has_reached(count)) return;
    const auto stalled = Oversubscription::Clock::now();
    for (; !has_reached(count); std::this_thread::yield()) executor_.checkpoint();
    const auto aside_until =
        oversubscription_.settle(stalled - resumed_, Oversubscription::Clock::now() - stalled);
    for (; (resumed_ = Oversubscription::Clock::now()) < aside_until && !has_reached(n_tasks_);
         executor_.checkpoint())
      std::this_thread::sleep_for(std::chrono::microseconds(500));
  }

 private:
  bool has_reached(Index count) const { return finished_.load(std::memory_order_relaxed) >= count; }

  const std::atomic<Index>& finished_;
  Index n_tasks_;
  Executor& executor_;
  Oversubscription oversubscription_;
  Oversubscription::Clock::time_point resumed_ = Oversubscription::Clock::now();
};

// Each round is a sequence of stages, and each stage a number of independent tasks. Every thread calls
// `make_worker()` once, and then `worker(round, stage, task)` for the tasks that it claims.
//
// A stage ends when its tasks are done, not when all threads have arrived as at a barrier, so a descheduled
// thread delays no other. Threads look first at the tasks they had before, whose data they
// cache.
template <class MakeWorker>
void run_rounds(Index n_rounds, const std::vector<Index>& stage_sizes, double work_per_round,
                Executor& executor, MakeWorker make_worker) {
  constexpr double kMinSharedRound = 8e5;  // less is over before a second thread can help
  struct alignas(kCacheLine) Counter {
    std::atomic<Index> value = 0;
  };
  const Index per_round = std::reduce(stage_sizes.begin(), stage_sizes.end());
  std::vector<Counter> next_round(per_round);  // for each task, the first round not yet claimed
  Counter finished, n_threads;

  executor.run(std::ranges::max(stage_sizes),
               work_per_round < kMinSharedRound ? 0 : n_rounds * work_per_round, [&](Executor::Tasks&) {
                 auto worker = make_worker();
                 StageWaiter waiter(finished.value, n_rounds * per_round, executor);
                 double home = 0;  // 0, ½, ¼, ¾, …: spread evenly however many threads come
                 for (Index id = n_threads.value++, half = 2; id > 0; id /= 2, half *= 2)
                   home += double(id % 2) / half;
                 for (Index done;
                      (done = finished.value.load(std::memory_order_acquire)) < n_rounds * per_round;) {
                   const Index round = done / per_round;
                   Index stage = 0, first = 0;
                   while (first + stage_sizes[stage] <= done % per_round) first += stage_sizes[stage++];
                   const Index size = stage_sizes[stage];
                   for (Index i = 0; i < size; ++i) {
                     const Index task = (i + Index(home * size)) % size;
                     auto& claim = next_round[first + task].value;
                     if (Index expected = round; claim.load(std::memory_order_relaxed) == round &&
                                                 claim.compare_exchange_strong(expected, round + 1)) {
                       worker(round, stage, task);
                       finished.value.fetch_add(1, std::memory_order_acq_rel);
                     }
                   }
                   if (stage == 0) executor.checkpoint();
                   waiter.wait_for(round * per_round + first + size);
                 }
               });
}

}  // namespace rbfnet
