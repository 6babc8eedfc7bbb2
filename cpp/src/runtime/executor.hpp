// Threads and cancellation for one call into the library.
//
// Tasks go to whichever thread is free. Results keep the same bits on any number of threads because callers
// cut their work by its size alone, never by the thread count, and merge partial results in task order.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>
#include <thread>

#include "runtime/float_mode.hpp"
#include "runtime/view.hpp"

namespace rbfnet {

// The least of the calling thread's OpenMP limit, the CPU affinity and the cgroup quota.
int default_thread_count();
// Without OpenMP, every call runs on the calling thread.
bool has_openmp();

class Executor {
 public:
  static constexpr int kMaxThreads = 1024;

  // Runs on the calling thread a few times a second during long work, and throws to abandon it.
  using Interrupt = void (*)();

  // The queue that the threads of one `run` share.
  class Tasks {
   public:
    Tasks(Executor& executor, Index count) : executor_(executor), count_(count) {}

    std::optional<Index> next() {
      const Index task = taken_.fetch_add(1, std::memory_order_relaxed);
      if (task >= count_) return std::nullopt;
      if (count_ > 1) executor_.checkpoint();
      return task;
    }

   private:
    Executor& executor_;
    Index count_;
    std::atomic<Index> taken_ = 0;
  };

  // Zero threads means the default.
  explicit Executor(Index n_threads = 0, Interrupt interrupt = nullptr);

  // Throws if the call is being abandoned. Serial loops that may run long call it themselves.
  void checkpoint();

  // Calls `worker(tasks)` once on each thread, so that it can set up scratch memory and then drain the queue.
  // `work` estimates all tasks together in floating-point operations: small jobs, and jobs started from
  // inside one of its tasks, stay on the calling thread. The first exception stops the rest and is rethrown.
  template <class Worker>
  void run(Index n_tasks, double work, Worker&& worker) {
    dispatch(n_tasks, work, std::ref(worker));  // std::function holds a reference without allocating
  }

  template <class Task>
  void for_each(Index n_tasks, double work, Task&& task) {
    run(n_tasks, work, [&](Tasks& tasks) {
      while (const auto index = tasks.next()) task(*index);
    });
  }

  // For a few long tasks. Threads that find none left join the jobs that the others start. An exception in
  // such a job ends all the tasks, so they must not count on catching one.
  template <class Task>
  void for_each_nested(Index n_tasks, Task&& task) {
    const auto worker = [&](Tasks& tasks) {
      while (const auto index = tasks.next()) task(*index);
    };
    dispatch(n_tasks, HUGE_VAL, std::ref(worker), true);
  }

  // Calls `task(first, count)` on ranges that cover [0, n_items).
  template <class Task>
  void for_each_range(Index n_items, double work_per_item, Task&& task) {
    const Index step = items_per_task(n_items, work_per_item);
    for_each(ceil_div(n_items, step), n_items * work_per_item,
             [&](Index index) { task(index * step, std::min(step, n_items - index * step)); });
  }

  // Enough items to hide the queue's cost, and few enough to balance many cores and to stop promptly.
  static Index items_per_task(Index n_items, double work_per_item) {
    const double work = std::clamp(n_items * work_per_item / 256, kMinTaskWork, kMaxTaskWork);
    return Index(work / std::max(work_per_item, 1.0)) + 1;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kMinTaskWork = 1e5, kMaxTaskWork = 2e7;

  // While it lives, a CancellationPoll on this thread reports to `executor`.
  class Current {
   public:
    explicit Current(Executor* executor);
    Current(const Current&) = delete;
    ~Current();

   private:
    Executor* outer_;
  };

  class Team;

  void dispatch(Index n_tasks, double work, const std::function<void(Tasks&)>& worker,
                bool shares_jobs = false);

  FloatMode mode_;  // for the serial parts of the call too
  Current current_{this};
  int n_threads_;
  Interrupt interrupt_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_poll_{};
  Team* team_ = nullptr;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace rbfnet
