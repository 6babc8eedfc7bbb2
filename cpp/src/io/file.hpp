// Archives on disk. Failures of the system throw std::filesystem::filesystem_error.
#pragma once

#include <filesystem>

#include "io/archive.hpp"

namespace rbfnet::io {

// Looks at the header before reading the rest, so that a large file of another kind is refused at once.
Archive read_archive(const std::filesystem::path& path);

// Replaces the file in one step, so that a failure or a crash leaves the old one whole. A link is followed,
// and the old file's permissions are kept.
void write_archive(const Archive& archive, const std::filesystem::path& path);

}  // namespace rbfnet::io
