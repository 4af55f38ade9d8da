#include "os/doorbell.hpp"

#include <cerrno>

#include "os/futex.hpp"

namespace rf::os {

void Doorbell::sleep(Duration limit) {
  futex_wait(armed_, 1, limit);
  disarm();
}

void Doorbell::wake() {
  if (armed_.exchange(0) == 0) return;
  const int saved_errno = errno;
  futex_wake(armed_, 1);
  errno = saved_errno;
}

}  // namespace rf::os
