// A value that is built when first needed, and may be shared between threads.
#pragma once

#include <atomic>
#include <memory>

namespace rbfnet {

// It takes no lock, which a fork could leave held: threads that race each build one, and the first is kept.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  // Null until it is built.
  const T* peek() const { return value_; }

  template <class Build>
  const T& get(Build build) {
    if (!value_) {
      std::unique_ptr<const T> fresh(new T(build()));
      if (const T* none = nullptr; value_.compare_exchange_strong(none, fresh.get())) fresh.release();
    }
    return *value_;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

}  // namespace rbfnet
