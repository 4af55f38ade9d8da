#include "engine/patience.hpp"

#include <algorithm>

#include "engine/diagnosis.hpp"

namespace rf::engine {
namespace {

constexpr Duration kShortestNap = std::chrono::microseconds(200);
constexpr Duration kLongestNap = std::chrono::milliseconds(50);
constexpr Duration kCallbackInterval = std::chrono::milliseconds(1);
// Waking every millisecond for good would cost 2% of a core.
constexpr Duration kLongestCallbackGap = std::chrono::milliseconds(4);

}  // namespace

Duration Patience::next_nap() {
  const Duration waited = elapsed();
  Duration longest = std::min(kLongestNap, timeout_ - waited);
  if (callback_.function != nullptr) {
    longest = std::min(longest, std::clamp(waited / 64, kCallbackInterval, kLongestCallbackGap));
    if (waited - last_callback_ >= kCallbackInterval) {
      last_callback_ = waited;
      if (callback_.function(callback_.context) != 0) throw abort_error(rank_);
    }
  }
  return std::max(kShortestNap, std::min(waited / 4, longest));
}

}  // namespace rf::engine
