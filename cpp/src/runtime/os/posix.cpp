#include "runtime/os/posix.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <vector>

namespace rbfnet::os {
namespace {

std::atomic<bool> forked = [] {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return was_forked_before_load();
}();

// Where the group cannot be kept, its rights are not handed to another group.
bool inherit_access(int file, const struct stat& old, const char* old_path) {
  const bool has_same_group = fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  return set_access(file, old.st_mode & (has_same_group ? 0777 : 0707), has_same_group ? old_path : nullptr);
}

bool write_all(int file, std::string_view bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 30;  // macOS refuses 2 GB
  while (!bytes.empty()) {
    const ssize_t count = write(file, bytes.data(), std::min(bytes.size(), kMostAtOnce));
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace

bool is_forked_child() { return forked; }

// Not std::thread, which takes no stack size, and whose use of malloc would reserve an arena for each thread.
int count_startable_threads(int wanted, std::size_t stack_bytes) {
  const auto pass = [](void* gate) -> void* {
    const std::lock_guard passing(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> threads(wanted);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes > 0) pthread_attr_setstacksize(&attributes, stack_bytes);
  std::mutex gate;
  int count = 0;
  gate.lock();
  while (count < wanted && pthread_create(&threads[count], &attributes, pass, &gate) == 0) ++count;
  gate.unlock();
  for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  pthread_attr_destroy(&attributes);
  return count;
}

std::FILE* open_for_reading(const std::filesystem::path& path) { return std::fopen(path.c_str(), "rbe"); }

std::error_code replace_file(const std::filesystem::path& target, const std::filesystem::path& temporary,
                             std::string_view bytes) {
  struct stat old;
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists && access(target.c_str(), W_OK) != 0) return {errno, std::generic_category()};
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  const bool succeeded = file >= 0 && (!exists || inherit_access(file, old, target.c_str())) &&
                         write_all(file, bytes) && fsync(file) == 0 &&
                         std::rename(temporary.c_str(), target.c_str()) == 0;
  const std::error_code error(succeeded ? 0 : errno, std::generic_category());
  if (file >= 0) close(file);
  return error;
}

}  // namespace rbfnet::os
