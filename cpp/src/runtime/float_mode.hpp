#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace rbfnet {

// While it lives, this thread rounds to nearest and traps nothing, whatever the host program chose.
// The host's mode and exception flags come back afterwards.
class FloatMode {
 public:
  FloatMode() { enter(); }
  FloatMode(const FloatMode&) = delete;
  ~FloatMode() { leave(); }

#if defined(__x86_64__)
  // x86 takes a hundred cycles over a subnormal, so results that small become zero.
  void enter() {
    host_ = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | (host_ & _MM_EXCEPT_MASK));
  }
  void leave() { _mm_setcsr(host_); }

 private:
  unsigned host_;
#else
  void enter() {
    std::feholdexcept(&host_);
    std::fesetround(FE_TONEAREST);
  }
  void leave() { std::fesetenv(&host_); }

 private:
  std::fenv_t host_;
#endif
};

}  // namespace rbfnet
