#include "engine/pacer.hpp"

namespace rf::engine {
namespace {

using std::chrono::microseconds;

// Waking a sleeper takes tens of microseconds, and a yield one or two.
constexpr Duration kSpinTime = microseconds(200);
constexpr Duration kCrowdedSpinTime = microseconds(30);
constexpr Duration kYieldTime = microseconds(1000);
constexpr uint32_t kFewestYields = 4;
constexpr uint32_t kPollsPerClockRead = 16;

}  // namespace

bool Pacer::pause_slowly(Awaited awaited) {
  if (stage_ == Stage::kSleeping) return false;
  if (stage_ != Stage::kYielding && !polls_are_slow_ && polls_ % kPollsPerClockRead != 1) {
    cpu_relax();
    return true;
  }
  if (polls_ <= kQuickPolls) {
    if (sharing_.should_yield(awaited)) yield(awaited);
    return true;
  }
  const auto now = Clock::now();
  if (stage_ == Stage::kQuick) {
    stage_ = Stage::kSpinning;
    start_ = now;
  }
  if (now - start_ > kYieldTime && yields_ >= kFewestYields) {
    stage_ = Stage::kSleeping;
    return false;
  }
  if (now - start_ > (sharing_.is_crowded() ? kCrowdedSpinTime : kSpinTime)) {
    stage_ = Stage::kYielding;
  }
  if (stage_ == Stage::kYielding || sharing_.should_yield(awaited)) {
    ++yields_;
    yield(awaited);
  }
  return true;
}

void Pacer::yield(Awaited awaited) {
  sharing_.yield(awaited);
  // In a crowd, the next pause should decide afresh.
  if (!polls_are_slow_) polls_ = round_up(polls_, kPollsPerClockRead);
}

}  // namespace rf::engine
