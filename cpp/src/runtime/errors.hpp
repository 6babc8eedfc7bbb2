// The exceptions of the core. Messages name arguments as the Python API does.
#pragma once

#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace rbfnet {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Bad input; a ValueError in Python.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(const Parts&... parts) {
  throw std::invalid_argument(concat(parts...));
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) reject(parts...);
}

// A job too large for this machine, refused before allocating; a MemoryError in Python.
class TooLarge : public std::bad_alloc {
 public:
  explicit TooLarge(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  std::string message_;
};

}  // namespace rbfnet
