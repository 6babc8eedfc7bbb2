#include "runtime/host.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <limits>
#include <vector>

#include "runtime/errors.hpp"
#include "runtime/os/os.hpp"

namespace rbfnet {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::max();

// Every folder whose limits bind this process: its own group and the ancestors, under cgroup v2 and v1.
// Inside a container only some of them exist, and outside Linux none does.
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

double memory_left() {
  double most = kUnlimited;
  for (const auto& folder : cgroup_folders("/", "memory"))
    most = std::min({most, read_limit(folder / "memory.max"), read_limit(folder / "memory.limit_in_bytes")});
  return std::max(0.0, os::memory_left(most));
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

void require_memory(double bytes, std::string_view job, std::string_view way_out) {
  constexpr double kAlwaysFits = 64e6;  // spares small jobs the reading of files
  if (bytes < kAlwaysFits) return;
  if (const double left = memory_left(); bytes > left)
    throw TooLarge(concat(std::fixed, std::setprecision(1), job, " needs ", bytes / 1e9,
                          " GB, but this process has ", left / 1e9, " GB left; ", way_out));
}

}  // namespace rbfnet
