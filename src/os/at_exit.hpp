// What the code that runs while the process exits needs.
#pragma once

#include <chrono>
#include <mutex>
#include <thread>

namespace rf::os {

// May fail: exit can be called from a signal handler, on the very thread that holds the mutex.
[[nodiscard]] inline std::unique_lock<std::mutex> lock_at_exit(std::mutex& mutex) {
  constexpr int kMostTries = 1000;
  std::unique_lock lock(mutex, std::defer_lock);
  for (int tries = 0; !lock.try_lock() && tries < kMostTries; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return lock;
}

}  // namespace rf::os
