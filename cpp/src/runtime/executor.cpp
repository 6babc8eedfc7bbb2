// The only file that uses OpenMP.
#include "runtime/executor.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

#include <cctype>
#include <cstdlib>
#include <exception>
#include <utility>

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

void Executor::dispatch(Index n_tasks, double work, const std::function<void(Tasks&)>& worker) {
  Tasks tasks(*this, n_tasks);
  // The OpenMP pool does not survive a fork: a child that used it would wait for ever.
  if (n_tasks < 2 || work < kMinTeamWork || in_team_ || os::is_forked_child()) return worker(tasks);
  const bool is_short = work < kMaxShortWork;
  if (is_short && Clock::now() < alone_until) return worker(tasks);
  // A team keeps its size even when tasks are few, since libgomp ends the threads that a region leaves out.
  const CoreLease lease(n_threads_);
  const int n_threads = team_that_can_start(lease.count());
  n_threads > 1 ? run_team(n_threads, is_short, tasks, worker) : worker(tasks);
}

void Executor::run_team(int n_threads, bool is_short, Tasks& tasks,
                        const std::function<void(Tasks&)>& worker) {
  std::exception_ptr failure;
  const auto guarded = [&](auto&& step) {
    try {
      step();
    } catch (...) {
      if (!abandoned_.exchange(true)) failure = std::current_exception();
    }
  };
  std::atomic<int> working = 0;
  // The caller alone can see an interrupt, so it keeps looking while other threads finish long tasks.
  const auto watch = [&] {
    for (const auto patience = Clock::now() + 2ms; working > 0; checkpoint())
      Clock::now() < patience ? std::this_thread::yield() : std::this_thread::sleep_for(100us);
  };

  Clock::duration own{};
  std::atomic<Clock::rep> others = 0;
  const auto start = Clock::now();
  in_team_ = true;
  mode_.leave();  // new threads inherit the mode, and go on to serve the host's own loops
#ifdef _OPENMP
#pragma omp parallel num_threads(n_threads)
#endif
  {
    const FloatMode mode;
    const Current as_current(this);
    const auto arrival = Clock::now();
    ++working;
    guarded([&] { worker(tasks); });
    --working;
    if (const auto spent = Clock::now() - arrival; std::this_thread::get_id() == caller_) {
      own = spent;
      guarded(watch);
    } else {
      others += spent.count();
    }
  }
  mode_.enter();
  in_team_ = false;
  abandoned_ = false;
  if (is_short)
    alone_until = oversubscription.settle(std::min(Clock::duration(others), (n_threads - 1) * own),
                                          Clock::now() - start - own);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace rbfnet
