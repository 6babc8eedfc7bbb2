#include "io/file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include "runtime/host.hpp"
#include "runtime/os/os.hpp"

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
  const File file(os::open_for_reading(path));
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
  const std::string bytes = archive.serialize();
  const fs::path target = follow_links(path);
  // Renaming would replace a device or a pipe, not write to it.
  check(!fs::exists(target) || fs::is_regular_file(target), "cannot save the model over anything but a file",
        path, fs::is_directory(target) ? EISDIR : EINVAL);
  std::random_device entropy;
  const fs::path temporary = target.parent_path() / concat(".rbfnet-", std::hex, entropy(), entropy());
  if (const std::error_code error = os::replace_file(target, temporary, bytes)) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw fs::filesystem_error("cannot save the model", path, error);
  }
}

}  // namespace rbfnet::io
