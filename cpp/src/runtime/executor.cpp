// The only file that uses OpenMP.
#include "runtime/executor.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <cctype>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/cancellation.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/os/os.hpp"
#include "runtime/oversubscription.hpp"

namespace rbfnet {
namespace {

using namespace std::chrono_literals;

constexpr double kMinTeamWork = 1e6;   // some 20 µs on one core, which waking a team can cost
constexpr double kMaxShortWork = 2e8;  // some 5 ms, or one slice of the scheduler's time
constexpr auto kPollInterval = 50ms;
constexpr std::size_t kLeastStack = 256 << 10;  // a task may hold several Scratch blocks

struct Abandoned {};  // unwinds a task after another one has failed

thread_local Executor* current = nullptr;

// Each calling thread has a pool of its own.
thread_local Oversubscription oversubscription;
thread_local Oversubscription::Clock::time_point alone_until;

// The stack that the user has asked OpenMP to give its threads, in bytes, or 0. There is no call for it.
std::size_t requested_stack() {
  for (const char* name : {"OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE"}) {
    const char* text = std::getenv(name);
    std::istringstream words(text ? text : "");
    std::size_t size = 0;
    char unit = 'k';
    words >> size >> unit;
    const auto power = std::string_view("bkmg").find(char(std::tolower(unit)));
    if (size > 0 && power < 4) return std::min(size, SIZE_MAX >> 32) << 10 * power;
  }
  return 0;
}

// The OpenMP runtime ends the process if it cannot start a thread, so a larger team is first tried out. Under
// a limit on processes or memory, half of the room is left to the host and to the job.
int team_that_can_start(int wanted) {
  static const std::size_t stack = requested_stack();
  thread_local int pool = 1,
                   most = has_openmp() && (stack == 0 || stack >= kLeastStack) ? Executor::kMaxThreads : 1;
  wanted = std::min(wanted, most);
  if (wanted > pool)
    if (const int more = os::count_startable_threads(wanted - pool, stack); pool + more < wanted)
      wanted = most = pool + more / 2;
  if (wanted > 1) pool = wanted;
  return wanted;
}

// Calls made from several threads at once share the cores instead of each starting a full team.
class CoreLease {
 public:
  explicit CoreLease(int requested) {
    count_ = requested > 0 ? requested : std::max(1, default_thread_count() - leased_);
    leased_ += count_;
  }
  ~CoreLease() { leased_ -= count_; }
  int count() const { return count_; }

 private:
  static inline std::atomic<int> leased_ = 0;
  int count_;
};

}  // namespace

int default_thread_count() {
#ifdef _OPENMP
  static const int quota = cgroup_cpu_quota();
  return os::is_forked_child()
             ? 1
             : std::min({omp_get_max_threads(), omp_get_thread_limit(), omp_get_num_procs(), quota});
#else
  return 1;
#endif
}

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void checkpoint_current_call() {
  if (current) current->checkpoint();
}

Executor::Current::Current(Executor* executor) : outer_(std::exchange(current, executor)) {}
Executor::Current::~Current() { current = outer_; }

Executor::Executor(Index n_threads, Interrupt interrupt) : n_threads_(int(n_threads)), interrupt_(interrupt) {
  require(n_threads >= 0 && n_threads <= kMaxThreads, "n_threads must be between 1 and ", kMaxThreads,
          ", but is ", n_threads);
}

void Executor::checkpoint() {
  if (abandoned_.load(std::memory_order_relaxed)) throw Abandoned{};
  if (!interrupt_ || std::this_thread::get_id() != caller_) return;
  const auto now = Clock::now();
  if (now < next_poll_) return;
  const bool clock_was_started = next_poll_ != Clock::time_point{};
  next_poll_ = now + kPollInterval;
  if (clock_was_started) interrupt_();
}

// The threads of one parallel region.
class Executor::Team {
 public:
  using Worker = std::function<void(Tasks&)>;

  Team(Executor& executor, bool shares_jobs) : executor_(executor), shares_jobs_(shares_jobs) {
    executor.team_ = this;
  }
  Team(const Team&) = delete;
  ~Team() { executor_.team_ = nullptr, executor_.abandoned_ = false; }

  void run(int n_threads, bool is_short, Tasks& tasks, const Worker& worker) {
    Clock::duration own{};
    std::atomic<Clock::rep> others = 0;
    const auto start = Clock::now();
    executor_.mode_.leave();  // new threads inherit the mode, and go on to serve the host's own loops
#ifdef _OPENMP
#pragma omp parallel num_threads(n_threads)
#endif
    {
      const FloatMode mode;
      const Current as_current(&executor_);
      const auto arrival = Clock::now();
      ++working_;
      guarded([&] { worker(tasks); });
      --working_;
      const bool is_caller = std::this_thread::get_id() == executor_.caller_;
      if (const auto spent = Clock::now() - arrival; is_caller)
        own = spent;
      else
        others += spent.count();
      // The caller alone can see an interrupt, so it keeps looking while other threads finish long tasks.
      if (is_caller || shares_jobs_) guarded([&] { stand_by(); });
    }
    executor_.mode_.enter();
    if (is_short)
      alone_until = oversubscription.settle(std::min(Clock::duration(others), (n_threads - 1) * own),
                                            Clock::now() - start - own);
    if (failure_) std::rethrow_exception(failure_);
  }

  // A job that one of the team's tasks has started.
  void run_nested(Index n_tasks, Tasks& tasks, const Worker& worker) {
    if (!shares_jobs_) return worker(tasks);
    Job job{tasks, worker, n_tasks - 1};
    edit_jobs([&] { jobs_.push_back(&job); });
    guarded([&] { worker(tasks); });
    edit_jobs([&] { std::erase(jobs_, &job); });
    while (job.n_helpers > 0) std::this_thread::yield();
    executor_.checkpoint();
  }

 private:
  struct Job {
    Tasks& tasks;
    const Worker& worker;
    Index most_helpers;
    std::atomic<Index> n_helpers = 0;
  };

  template <class Step>
  void guarded(Step step) {
    try {
      step();
    } catch (...) {
      if (!executor_.abandoned_.exchange(true)) failure_ = std::current_exception();
    }
  }

  template <class Edit>
  void edit_jobs(Edit edit) {
    const std::lock_guard lock(mutex_);
    edit();
    has_jobs_ = !jobs_.empty();
  }

  // Works on the job with the fewest helpers until it has no tasks left. False if there is no job.
  bool help() {
    Job* job = nullptr;
    edit_jobs([&] {
      if (jobs_.empty()) return;
      job = std::ranges::min(jobs_, {}, [](const Job* each) { return each->n_helpers.load(); });
      if (++job->n_helpers == job->most_helpers) std::erase(jobs_, job);
    });
    if (!job) return false;
    guarded([&] { job->worker(job->tasks); });
    edit_jobs([&] { std::erase(jobs_, job); });
    --job->n_helpers;
    return true;
  }

  void stand_by() {
    for (auto idle_since = Clock::now(); working_ > 0; executor_.checkpoint()) {
      if (has_jobs_ && help())
        idle_since = Clock::now();
      else
        Clock::now() < idle_since + 2ms ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
    }
  }

  Executor& executor_;
  const bool shares_jobs_;
  std::atomic<int> working_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::vector<Job*> jobs_;  // that can use more helpers
  std::atomic<bool> has_jobs_ = false;
};

void Executor::dispatch(Index n_tasks, double work, const std::function<void(Tasks&)>& worker,
                        bool shares_jobs) {
  Tasks tasks(*this, n_tasks);
  // The OpenMP pool does not survive a fork: a child that used it would wait for ever.
  if (n_tasks < 2 || work < kMinTeamWork || os::is_forked_child()) return worker(tasks);
  if (team_) return team_->run_nested(n_tasks, tasks, worker);
  const bool is_short = work < kMaxShortWork;
  if (is_short && Clock::now() < alone_until) return worker(tasks);
  // A team keeps its size even when tasks are few, since libgomp ends the threads that a region leaves out.
  const CoreLease lease(n_threads_);
  const int n_threads = team_that_can_start(lease.count());
  n_threads > 1 ? Team(*this, shares_jobs).run(n_threads, is_short, tasks, worker) : worker(tasks);
}

}  // namespace rbfnet
