// All that differs between operating systems. CMake compiles windows.cpp, or posix.cpp with linux.cpp or
// macos.cpp.
#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace rbfnet::os {

// True after fork() without exec(). On Linux, also if the library was loaded after the fork.
bool is_forked_child();

// How many of `wanted` more threads this process may start at once. A stack of 0 bytes is the default one.
int count_startable_threads(int wanted, std::size_t stack_bytes);

// The bytes that this process could still fill, if it had to itself the machine's memory, or `most`
// bytes if that is less.
double memory_left(double most);

// Huge pages take fewer faults to fill, and fewer TLB misses to read.
void prefer_huge_pages(void* block, std::size_t bytes);

// Null, with errno set, on failure. Child processes do not inherit the file.
std::FILE* open_for_reading(const std::filesystem::path& path);

// Writes `bytes` to the new file `temporary`, flushes it to disk and renames it to `target`. It takes over
// the access rights of an old target. A failure may leave the temporary file, but changes no other.
std::error_code replace_file(const std::filesystem::path& target, const std::filesystem::path& temporary,
                             std::string_view bytes);

}  // namespace rbfnet::os
