// Time for deadlines and back-off.
#pragma once

#include <chrono>
#include <ctime>

namespace rf {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

inline constexpr Duration kForever = Duration::max();

// Time since boot, right to a few milliseconds, and cheap enough to read in every call.
[[nodiscard]] inline Duration coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

[[nodiscard]] inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

[[nodiscard]] inline timespec to_timespec(Duration duration) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(duration);
  return {.tv_sec = seconds.count(), .tv_nsec = (duration - seconds).count()};
}

// Measures a wait. Time that this process spent suspended hardly counts, so a job that is stopped
// and continued as a whole does not time out.
class Stopwatch {
 public:
  // Must be read more often than once a second.
  Duration elapsed() {
    constexpr Duration kLongestGap = std::chrono::seconds(1);
    const auto now = Clock::now();
    total_ += now - last_ < kLongestGap ? now - last_ : kLongestGap;
    last_ = now;
    return total_;
  }

 private:
  Clock::time_point last_ = Clock::now();
  Duration total_{};
};

}  // namespace rf
