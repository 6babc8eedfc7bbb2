#include <windows.h>
// It needs windows.h first.
#include <psapi.h>

#include <algorithm>
#include <vector>

#include "runtime/os/os.hpp"

namespace rbfnet::os {
namespace {

std::error_code last_error() { return {int(GetLastError()), std::system_category()}; }

bool write_all(HANDLE file, std::string_view bytes) {
  constexpr std::size_t kMostAtOnce = 1 << 30;
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count))
    if (!WriteFile(file, bytes.data(), DWORD(std::min(bytes.size(), kMostAtOnce)), &count, nullptr))
      return false;
  return true;
}

}  // namespace

bool is_forked_child() { return false; }

int count_startable_threads(int wanted, std::size_t stack_bytes) {
  constexpr DWORD kFlags = CREATE_SUSPENDED | STACK_SIZE_PARAM_IS_A_RESERVATION;
  std::vector<HANDLE> threads(wanted);
  for (HANDLE& thread : threads)
    thread = CreateThread(nullptr, stack_bytes, [](void*) { return DWORD(0); }, nullptr, kFlags, nullptr);
  std::erase(threads, nullptr);
  for (const HANDLE thread : threads) {
    ResumeThread(thread);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
  }
  return int(threads.size());
}

double memory_left(double most) {
  MEMORYSTATUSEX machine{};
  machine.dwLength = sizeof machine;
  GlobalMemoryStatusEx(&machine);
  PROCESS_MEMORY_COUNTERS use{};
  GetProcessMemoryInfo(GetCurrentProcess(), &use, sizeof use);
  return std::min(std::min(most, double(machine.ullTotalPhys)) - double(use.PagefileUsage),
                  double(machine.ullAvailPageFile));
}

void prefer_huge_pages(void*, std::size_t) {}

std::FILE* open_for_reading(const std::filesystem::path& path) { return _wfopen(path.c_str(), L"rbN"); }

std::error_code replace_file(const std::filesystem::path& target, const std::filesystem::path& temporary,
                             std::string_view bytes) {
  DWORD size = 0;  // stays 0 without an old file
  GetFileSecurityW(target.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<std::byte> rights(size);
  if (size > 0 && !GetFileSecurityW(target.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size, &size))
    return last_error();
  SECURITY_ATTRIBUTES attributes{sizeof attributes, rights.empty() ? nullptr : rights.data(), FALSE};
  const HANDLE file = CreateFileW(temporary.c_str(), GENERIC_WRITE, 0, &attributes, CREATE_NEW,
                                  FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) return last_error();
  const std::error_code error =
      write_all(file, bytes) && FlushFileBuffers(file) ? std::error_code() : last_error();
  CloseHandle(file);
  if (error) return error;
  constexpr DWORD kFlags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  return MoveFileExW(temporary.c_str(), target.c_str(), kFlags) ? std::error_code() : last_error();
}

}  // namespace rbfnet::os
