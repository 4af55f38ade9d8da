// The start of every wait: it spins, then yields its core, and then says that it is time to sleep.
#pragma once

#include "base/machine.hpp"
#include "engine/core_sharing.hpp"

namespace rf::engine {

class Pacer {
 public:
  Pacer(const Board& board, bool crowded)
      : sharing_(board, crowded), polls_are_slow_(board.outlook() != nullptr) {}

  // To be called after any progress.
  void restart() {
    polls_ = 0;
    yields_ = 0;
    stage_ = Stage::kQuick;
  }

  // Passes a little time, or returns false if the caller should sleep instead. The caller polls
  // once between any two pauses.
  [[nodiscard]] bool pause(Awaited awaited) {
    if (++polls_ > kQuickPolls || sharing_.is_crowded()) return pause_slowly(awaited);
    cpu_relax();
    return true;
  }

  [[nodiscard]] CoreSharing& sharing() { return sharing_; }

 private:
  static constexpr uint32_t kQuickPolls = 64;

  enum class Stage : uint8_t { kQuick, kSpinning, kYielding, kSleeping };

  bool pause_slowly(Awaited awaited);
  void yield(Awaited awaited);

  CoreSharing sharing_;
  bool polls_are_slow_;  // Each may be a system call.
  uint64_t polls_ = 0;
  uint32_t yields_ = 0;
  Stage stage_ = Stage::kQuick;
  Clock::time_point start_;
};

}  // namespace rf::engine
