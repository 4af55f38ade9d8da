// Sleeping on a word of memory. std::atomic::wait will not do: its futexes do not reach other
// processes, and it has no time limit.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "base/clock.hpp"

namespace rf::os {

// Returns at once unless word holds expected, and else after a wake, a signal or the limit.
inline void futex_wait(const std::atomic<uint32_t>& word, uint32_t expected, Duration limit) {
  const timespec timeout = to_timespec(limit);
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, limit == kForever ? nullptr : &timeout, nullptr,
          0);
}

inline void futex_wake(const std::atomic<uint32_t>& word, int sleepers) {
  syscall(SYS_futex, &word, FUTEX_WAKE, sleepers, nullptr, nullptr, 0);
}

}  // namespace rf::os
