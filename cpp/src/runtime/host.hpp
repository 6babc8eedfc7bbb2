// What the operating system allows this process.
#pragma once

#include <filesystem>
#include <string_view>

namespace rbfnet {

// The tightest CPU quota on this process's cgroup or above it, rounded up to whole CPUs; INT_MAX if none.
// `root` holds proc/ and sys/.
int cgroup_cpu_quota(const std::filesystem::path& root = "/");

// Throws TooLarge if `bytes` more do not fit in physical memory, the cgroup's limit, RLIMIT_AS or
// RLIMIT_DATA. The message reads "<job> needs 720 GB, but this process has 24 GB left; <way_out>".
void require_memory(double bytes, std::string_view job, std::string_view way_out);

}  // namespace rbfnet
