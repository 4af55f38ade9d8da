#include "os/doorbell.hpp"

#include <cerrno>
#include <climits>

#include "os/futex.hpp"

namespace rf::os {
namespace {

// futex_waitv, of Linux 5.16, which older headers lack.
constexpr long kWaitOnSeveralCall = 449;
constexpr uint32_t kWordOf32Bits = 2;
struct FutexWaiter {
  uint64_t expected;
  const void* word;
  uint32_t flags;
  uint32_t reserved;
};

// How long a doorbell that cannot be slept on goes unheard.
constexpr Duration kDeafNap = std::chrono::milliseconds(1);

}  // namespace

void Doorbell::sleep(Duration limit) {
  futex_wait(armed_, 1, limit);
  disarm();
}

void Doorbell::wake() {
  if (armed_.exchange(0) == 0) return;
  const int saved_errno = errno;
  futex_wake(armed_, INT_MAX);
  errno = saved_errno;
}

void Doorbells::sleep(Duration limit) const {
  if (count_ > doorbells_.size()) limit = std::min(limit, kDeafNap);
  const size_t count = std::min(count_, doorbells_.size());
  if (count > 1) {
    std::array<FutexWaiter, kMost> waiters;
    for (size_t index = 0; index < count; ++index) {
      waiters[index] = {1, &doorbells_[index]->armed_, kWordOf32Bits, 0};
    }
    const timespec end =
        limit == kForever ? timespec() : to_timespec(Clock::now().time_since_epoch() + limit);
    const long result = syscall(kWaitOnSeveralCall, waiters.data(), count, 0,
                                limit == kForever ? nullptr : &end, CLOCK_MONOTONIC);
    if (result >= 0 || errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR) return;
    limit = std::min(limit, kDeafNap);
  }
  futex_wait(doorbells_[0]->armed_, 1, limit);
}

}  // namespace rf::os
