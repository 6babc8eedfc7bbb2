// What the operating system allows this process.
#pragma once

#include <filesystem>
#include <string_view>

namespace rbfnet {

// The tightest CPU quota on this process's cgroup or above it, rounded up to whole CPUs; INT_MAX if none.
// `root` holds proc/ and sys/.
int cgroup_cpu_quota(const std::filesystem::path& root = "/");

// True after fork() without exec(), whether the library was loaded before the fork or after it.
bool is_forked_child();

// Throws TooLarge if `bytes` exceed physical memory, the cgroup's limit or the address-space limit.
// The message reads "<job> needs 720 GB, but this process may use 24 GB; <way_out>".
void require_memory(double bytes, std::string_view job, std::string_view way_out);

}  // namespace rbfnet
