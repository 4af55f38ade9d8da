#include "os/fork.hpp"

#include <pthread.h>

#include "base/error.hpp"

namespace rf::os {

std::atomic<uint32_t> detail::fork_count;

HomeProcess::HomeProcess() {
  // Racing threads may each register, which is harmless. A once-flag could be caught half-set by
  // a fork.
  static std::atomic<bool> registered;
  if (!registered.load()) {
    const int error = pthread_atfork(nullptr, nullptr, [] { ++detail::fork_count; });
    if (error != 0) throw_system("register a fork handler", error);
    registered.store(true);
  }
  forks_ = detail::fork_count.load();
}

}  // namespace rf::os
