#include <mach/mach.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/os/posix.hpp"

namespace rbfnet::os {

bool was_forked_before_load() { return false; }

double memory_left(double most) {
  task_vm_info_data_t use{};
  mach_msg_type_number_t count = TASK_VM_INFO_COUNT;
  task_info(mach_task_self(), TASK_VM_INFO, reinterpret_cast<task_info_t>(&use), &count);
  return std::min(most, double(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES)) - double(use.phys_footprint);
}

void prefer_huge_pages(void*, std::size_t) {}

bool set_access(int file, mode_t mode, const char* model) {
  acl_t list = model ? acl_get_file(model, ACL_TYPE_EXTENDED) : nullptr;
  if (!list) list = acl_init(0);  // replaces what the file inherited from its folder
  const bool has_list = acl_set_fd_np(file, list, ACL_TYPE_EXTENDED) == 0 || errno == ENOTSUP;
  acl_free(list);
  return has_list && fchmod(file, mode) == 0;
}

}  // namespace rbfnet::os
