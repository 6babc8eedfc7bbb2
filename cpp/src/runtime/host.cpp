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

double memory_limit() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  double limit =
      std::min(double(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE), double(address_space.rlim_cur));
  for (const auto& folder : cgroup_folders("/", "memory"))
    limit =
        std::min({limit, read_limit(folder / "memory.max"), read_limit(folder / "memory.limit_in_bytes")});
  return limit;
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

void require_memory(double bytes, std::string_view job, std::string_view way_out) {
  constexpr double kAlwaysFits = 64e6;  // spares small jobs the reading of files
  if (bytes < kAlwaysFits) return;
  if (const double limit = memory_limit(); bytes > limit)
    throw TooLarge(concat(std::fixed, std::setprecision(1), job, " needs ", bytes / 1e9,
                          " GB, but this process may use ", limit / 1e9, " GB; ", way_out));
}

}  // namespace rbfnet
