#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include "runtime/host.hpp"

namespace rbfnet::io {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void check(bool succeeded, const char* what, const fs::path& path, int error) {
  if (!succeeded) throw fs::filesystem_error(what, path, std::error_code(error, std::generic_category()));
}

// The file that `path` stands for, even if a link points to one that is not there yet.
fs::path follow_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; fs::is_symlink(path); ++i) {
    check(i < kMaxLinks, "cannot save the model", path, ELOOP);
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

Archive read_archive(const fs::path& path) {
  const auto require_success = [&](bool succeeded) {
    check(succeeded, "cannot read the model", path, errno);
  };
  const File file(std::fopen(path.c_str(), "rbe"));
  require_success(file != nullptr);
  std::string bytes;
  // Memory grows with what has arrived, never with what the header claims.
  const auto read_up_to = [&](std::uint64_t size) {
    while (bytes.size() < size && !std::feof(file.get())) {
      const std::size_t had = bytes.size();
      const std::size_t wanted = std::min<std::uint64_t>(size, 2 * had + 4096);
      require_memory(4.0 * wanted - had, "loading this model", "load it on a larger machine");
      checkpoint_current_call();
      bytes.resize(wanted);
      bytes.resize(had + std::fread(bytes.data() + had, 1, bytes.size() - had, file.get()));
      require_success(!std::ferror(file.get()));
    }
  };
  read_up_to(Archive::kHeaderSize);
  read_up_to(std::min<std::uint64_t>(Archive::declared_size(bytes), INT64_MAX) + 1);
  return Archive::parse(bytes);
}

void write_archive(const Archive& archive, const fs::path& path) {
  const auto require_success = [&](bool succeeded) {
    check(succeeded, "cannot save the model", path, errno);
  };
  const std::string bytes = archive.serialize();
  const fs::path target = follow_links(path);
  struct stat old;
  const bool exists = stat(target.c_str(), &old) == 0;
  // Renaming would replace a device or a pipe, not write to it.
  check(!exists || S_ISREG(old.st_mode), "cannot save the model over anything but a file", path,
        exists && S_ISDIR(old.st_mode) ? EISDIR : EINVAL);
  require_success(!exists || access(target.c_str(), W_OK) == 0);

  std::random_device entropy;
  const fs::path temporary = target.parent_path() / concat(".rbfnet-", std::hex, entropy(), entropy());
  const int descriptor =
      open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  require_success(descriptor >= 0);
  try {
    const File file(fdopen(descriptor, "wb"));
    require_success(file != nullptr);
    if (exists) {
      // Where the owner cannot be kept, the group's rights are not handed to another group.
      const bool has_same_group =
          fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
      require_success(fchmod(descriptor, old.st_mode & (has_same_group ? 0777 : 0707)) == 0);
    }
    require_success(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                    std::fflush(file.get()) == 0 && fsync(descriptor) == 0 &&
                    std::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace rbfnet::io
