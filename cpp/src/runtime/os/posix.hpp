// What posix.cpp leaves to each system.
#pragma once

#include <sys/types.h>

#include "runtime/os/os.hpp"

namespace rbfnet::os {

bool was_forked_before_load();

// Gives an open file the permissions `mode` and the access control list of `model`, or no list if that is
// null. Sets errno on failure.
bool set_access(int file, mode_t mode, const char* model);

}  // namespace rbfnet::os
