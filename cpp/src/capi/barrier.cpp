#include "capi/barrier.hpp"

#include <cstdio>
#include <filesystem>

#include "io/archive.hpp"

namespace rbfnet::capi {
namespace {

thread_local char last_error[2048];  // of fixed size, so that running out of memory can be reported

int fail(rbfnet_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

int record_failure() noexcept {
  try {
    throw;
  } catch (const io::BadFile& error) {
    return fail(RBFNET_BAD_FILE, error.what());
  } catch (const std::invalid_argument& error) {
    return fail(RBFNET_INVALID_ARGUMENT, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(RBFNET_IO_ERROR, error.what());
  } catch (const TooLarge& error) {
    return fail(RBFNET_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return fail(RBFNET_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(RBFNET_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(RBFNET_INTERNAL_ERROR, "an unknown exception");
  }
}

}  // namespace rbfnet::capi

const char* rbfnet_last_error() { return rbfnet::capi::last_error; }
