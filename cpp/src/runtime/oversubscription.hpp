#pragma once

#include <algorithm>
#include <chrono>

namespace rbfnet {

// Where threads outnumber cores, waiting for a descheduled thread costs more than its help saves. This keeps
// the balance of time saved and lost, so that a single stall does not stop the sharing of work.
class Oversubscription {
 public:
  using Clock = std::chrono::steady_clock;

  // Returns the time until which work is better not shared.
  Clock::time_point settle(Clock::duration saved, Clock::duration lost) {
    using namespace std::chrono_literals;
    balance_ = std::min<Clock::duration>(balance_ + saved - lost, 10ms);
    if (balance_ > -1ms) return {};
    const auto pause = std::min<Clock::duration>(-20 * balance_, 100ms);
    balance_ = {};
    return Clock::now() + pause;
  }

 private:
  Clock::duration balance_{};
};

}  // namespace rbfnet
