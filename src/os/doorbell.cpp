#include "os/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace rf::os {

// std::atomic::wait uses private futexes, which do not reach other processes.
void Doorbell::sleep(Duration limit) {
  const timespec timeout = to_timespec(limit);
  syscall(SYS_futex, &armed_, FUTEX_WAIT, 1, &timeout, nullptr, 0);
  disarm();
}

void Doorbell::wake() {
  if (armed_.exchange(0) == 0) return;
  const int saved_errno = errno;
  syscall(SYS_futex, &armed_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  errno = saved_errno;
}

}  // namespace rf::os
