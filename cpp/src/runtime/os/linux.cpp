#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "runtime/os/posix.hpp"

namespace rbfnet::os {
namespace {

// The sizes in /proc/self/status, in bytes, by their labels.
std::map<std::string, double> memory_use() {
  std::map<std::string, double> sizes;
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.ends_with(" kB")) {
      const auto colon = line.find(':');
      sizes[line.substr(0, colon)] = 1024.0 * std::stoll(line.substr(colon + 1));
    }
  return sizes;
}

double soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : HUGE_VAL;
}

}  // namespace

// Linux marks a task that has forked but not called exec (PF_FORKNOEXEC). New threads carry the mark too,
// so this reads the process's main thread.
bool was_forked_before_load() {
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

double memory_left(double most) {
  auto use = memory_use();
  const double physical = std::min(most, double(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES));
  // The system can drop the pages of files, but not those of shared memory.
  return std::min({physical - use["RssAnon"] - use["RssShmem"], soft_limit(RLIMIT_AS) - use["VmSize"],
                   soft_limit(RLIMIT_DATA) - use["VmData"]});
}

void prefer_huge_pages(void* block, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, block, bytes))
    madvise(block, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

// Under a list, the mode's group bits are the list's mask. Setting them alone would give the group, or the
// entries that a new file inherits from its folder, all that the mask allows.
bool set_access(int file, mode_t mode, const char* model) {
  constexpr const char* kList = "system.posix_acl_access";
  const auto has_none = [] { return errno == ENODATA || errno == ENOTSUP; };
  if (model) {
    std::string list(XATTR_SIZE_MAX, 0);
    const ssize_t size = getxattr(model, kList, list.data(), list.size());
    if (size >= 0) return fsetxattr(file, kList, list.data(), size, 0) == 0;
    if (!has_none()) return false;
  }
  return (fremovexattr(file, kList) == 0 || has_none()) && fchmod(file, mode) == 0;
}

}  // namespace rbfnet::os
