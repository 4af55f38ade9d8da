// Chooses how to fill a staging block that other cores were the last to read.
//
// If they share a cache with this core, ordinary stores are best. If not, each store must first
// call its line back, and stores that bypass the cache are several times faster. Which case holds
// can change as ranks or virtual cores move, so both ways are timed now and then.
#pragma once

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "base/sizes.hpp"

namespace rf::engine {

class StoreChooser {
 public:
  // Shorter copies are too brief to time, and are not worth a trip through memory.
  static constexpr size_t kShortestBytes = 8 * kKiB;

  [[nodiscard]] bool should_stream() const {
    const bool streaming_wins = cost_[0] > kHandicap * cost_[1];
    return streaming_wins != (copies_ % kTrialInterval == 1);
  }

  void record(bool streamed, size_t bytes, Duration time) {
    const double sample = static_cast<double>(time.count()) / static_cast<double>(bytes);
    double& cost = cost_[streamed ? 1 : 0];
    // An interrupt can only lengthen a copy, so a run of copies is slow to believe a long one.
    const bool continues_run = streamed == last_streamed_ && copies_ != 0;
    cost = continues_run ? std::min(cost * kFastestRise, (cost + sample) / 2) : sample;
    last_streamed_ = streamed;
    ++copies_;
  }

 private:
  // Streaming also makes the readers fetch from memory, and the next ordinary stores too.
  static constexpr double kHandicap = 2;
  static constexpr double kFastestRise = 1.25;
  static constexpr size_t kTrialInterval = 64;

  std::array<double, 2> cost_ = {1, 1};  // Nanoseconds per byte: ordinary, streaming.
  size_t copies_ = 0;
  bool last_streamed_ = false;
};

}  // namespace rf::engine
