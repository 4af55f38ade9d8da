// Two ways for one thread of a process to wake another. Both are safe in a signal handler.
#pragma once

#include <sys/eventfd.h>

#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/futex.hpp"

namespace rf::os {

// For a thread that waits for descriptors.
class WakeDescriptor {
 public:
  WakeDescriptor() : descriptor_(ForkShield().adopt(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC))) {
    if (!descriptor_) throw_system("open an eventfd", errno);
  }

  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

  // Makes it readable, until it is cleared.
  void raise() const {
    const int saved_errno = errno;
    const uint64_t one = 1;
    syscall(SYS_write, descriptor_.get(), &one, sizeof one);
    errno = saved_errno;
  }
  void clear() const {
    uint64_t count = 0;
    syscall(SYS_read, descriptor_.get(), &count, sizeof count);
  }

 private:
  Descriptor descriptor_;
};

// For a thread that waits for a condition.
class Event {
 public:
  // To be called after making a condition true.
  void announce() {
    ++count_;
    futex_wake(count_, INT_MAX);
  }

  // Says whether the condition came true within the limit, which is not kForever.
  template <typename Condition>
  bool await(const Condition& condition, Duration limit) const {
    const Clock::time_point end = Clock::now() + limit;
    while (true) {
      const uint32_t seen = count_.load();
      if (condition()) return true;
      const Duration left = end - Clock::now();
      if (left <= Duration(0)) return false;
      futex_wait(count_, seen, left);
    }
  }

 private:
  std::atomic<uint32_t> count_ = 0;
};

}  // namespace rf::os
