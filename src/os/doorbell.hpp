// Lets one rank sleep until another process has news for it. Lives in shared memory.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/clock.hpp"
#include "base/sizes.hpp"

namespace rf::os {

// The sleeper calls arm(), looks for news once more, and then calls sleep() or disarm().
//
// ring() has no fence, which would stall every message. So the sleeper can miss both the news and
// the ring if they fall within nanoseconds of arm(): its first sleep must be short.
class alignas(kApartBytes) Doorbell {
 public:
  void arm() { armed_.exchange(1); }
  void disarm() { armed_.store(0, std::memory_order_relaxed); }

  // Returns after a ring, a signal or the limit.
  void sleep(Duration limit);

  // Call it after publishing the news. Safe in a signal handler.
  void ring() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (armed_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      wake();
    }
  }

 private:
  friend class Doorbells;
  void wake();

  std::atomic<uint32_t> armed_;
};

// Sleeps on several armed doorbells. Other threads may sleep on them too, so they stay armed.
class Doorbells {
 public:
  void add(const Doorbell& doorbell) {
    if (count_ < kMost) doorbells_[count_] = &doorbell;
    ++count_;
  }

  // There is at least one. Returns after a ring of any, a signal or the limit, or sooner.
  void sleep(Duration limit) const;

 private:
  static constexpr size_t kMost = 128;

  std::array<const Doorbell*, kMost> doorbells_;
  size_t count_ = 0;
};

}  // namespace rf::os
