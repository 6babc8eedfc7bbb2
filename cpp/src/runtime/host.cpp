#include "runtime/host.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <limits>
#include <mutex>
#include <vector>

#include "runtime/errors.hpp"

namespace rbfnet {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::max();

// Every folder whose limits bind this process: its own group and the ancestors, under cgroup v2 and v1.
// Inside a container only some of them exist.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && concat(',', controllers, ',').find(concat(',', controller, ',')) == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / (is_v2 ? "" : controller));
    for (const auto& part : fs::path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

// The positive number at `position` in a file. A missing file, "max" and -1 all mean that nothing is set.
double read_limit(const fs::path& file, int position = 0) {
  std::ifstream text(file);
  double value = 0;
  for (int i = 0; i <= position; ++i) text >> value;
  return text && value > 0 ? value : kUnlimited;
}

// Linux marks a task that has forked but not called exec (PF_FORKNOEXEC). New threads carry the mark too,
// so this reads the process's main thread.
bool forked_before_load() {
  constexpr unsigned long kForkedWithoutExec = 0x40;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 6; ++i) fields >> skipped;
  unsigned long flags = 0;
  fields >> flags;
  return flags & kForkedWithoutExec;
}

std::atomic<bool> forked = [] {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return forked_before_load();
}();

// In bytes; all 0 where there is no /proc.
struct MemoryUse {
  double mapped = 0, data = 0, anonymous = 0;
};

MemoryUse memory_use(double page) {
  double mapped = 0, resident = 0, file_backed = 0, text = 0, unused = 0, data = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> file_backed >> text >> unused >> data;
  return {mapped * page, data * page, (resident - file_backed) * page};
}

double soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : kUnlimited;
}

// Each limit counts its own kind of use. Pages of files count against none but the address space, since the
// system can drop them.
double memory_left() {
  const double page = sysconf(_SC_PAGESIZE);
  double physical = page * sysconf(_SC_PHYS_PAGES);
  for (const auto& folder : cgroup_folders("/", "memory"))
    physical =
        std::min({physical, read_limit(folder / "memory.max"), read_limit(folder / "memory.limit_in_bytes")});
  const MemoryUse use = memory_use(page);
  return std::max(0.0, std::min({physical - use.anonymous, soft_limit(RLIMIT_AS) - use.mapped,
                                 soft_limit(RLIMIT_DATA) - use.data}));
}

}  // namespace

int cgroup_cpu_quota(const fs::path& root) {
  double cpus = INT_MAX;
  const auto tighten = [&](double quota, double period) {
    if (quota != kUnlimited && period != kUnlimited) cpus = std::min(cpus, std::ceil(quota / period));
  };
  for (const auto& folder : cgroup_folders(root, "cpu")) {
    tighten(read_limit(folder / "cpu.max"), read_limit(folder / "cpu.max", 1));
    tighten(read_limit(folder / "cpu.cfs_quota_us"), read_limit(folder / "cpu.cfs_period_us"));
  }
  return int(cpus);
}

bool is_forked_child() { return forked; }

// Not std::thread, whose use of malloc would reserve an arena of address space for each thread.
int count_startable_threads(int wanted) {
  const auto pass = [](void* gate) -> void* {
    const std::lock_guard passing(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> threads(wanted);
  std::mutex gate;
  int count = 0;
  gate.lock();
  while (count < wanted && pthread_create(&threads[count], nullptr, pass, &gate) == 0) ++count;
  gate.unlock();
  for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  return count;
}

void require_memory(double bytes, std::string_view job, std::string_view way_out) {
  constexpr double kAlwaysFits = 64e6;  // spares small jobs the reading of files
  if (bytes < kAlwaysFits) return;
  if (const double left = memory_left(); bytes > left)
    throw TooLarge(concat(std::fixed, std::setprecision(1), job, " needs ", bytes / 1e9,
                          " GB, but this process has ", left / 1e9, " GB left; ", way_out));
}

}  // namespace rbfnet
