// Ctrl-C for serial loops that lie too deep to be handed the executor.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet {

// Executor::checkpoint, for the call that this thread is working on, if any.
void checkpoint_current_call();

// A loop calls it with the rough number of operations since the last time, and it checkpoints now and then.
class CancellationPoll {
 public:
  void operator()(Index work = 1) {
    if ((work_ += work) < kWorkBetweenCheckpoints) return;
    work_ = 0;
    checkpoint_current_call();
  }

  // The same order, for a sort that has to stay interruptible.
  template <class Less>
  auto during(Less less, Index work = 8) {
    return [this, less, work](const auto& a, const auto& b) {
      (*this)(work);
      return less(a, b);
    };
  }

 private:
  static constexpr Index kWorkBetweenCheckpoints = 1 << 18;
  Index work_ = 0;
};

}  // namespace rbfnet
