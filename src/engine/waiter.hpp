// The one way in which a call waits: it spins, then yields its core, then sleeps. While it sleeps
// it looks for mismatches, lost ranks and its deadline, and throws what it finds.
#pragma once

#include <optional>

#include "base/machine.hpp"
#include "engine/core_sharing.hpp"
#include "engine/patience.hpp"

namespace rf::engine {

class Waiter {
 public:
  Waiter(const Board& board, bool crowded, WaitCallback callback)
      : board_(board), sharing_(board, crowded), callback_(callback) {}

  // Starts a call. pairwise means that it needs more of the awaited peer than its collectives.
  void begin(const char* activity, Duration timeout, bool pairwise) {
    activity_ = activity;
    timeout_ = timeout;
    pairwise_ = pairwise;
    restart();
  }

  // To be called after any progress, and so at the end of every wait.
  void restart() {
    if (polls_ > kQuickPolls) end_long_wait();
    polls_ = 0;
  }

  // Passes a little time. The caller polls once between any two pauses.
  void pause(Awaited awaited) {
    if (++polls_ <= kQuickPolls && !sharing_.is_crowded()) {
      cpu_relax();
    } else {
      pause_slowly(awaited);
    }
  }

  // For calls that may never have to wait. Throws trouble that makes going on pointless.
  void check_health(int needed_peer = -1) {
    const Duration now = coarse_now();
    if (now != last_check_ || board_.has_trouble()) [[unlikely]] {
      check_health_slowly(now, needed_peer);
    }
  }

  // Throws trouble that check_health has seen, even if it concerns only other ranks.
  void check_bystanders() const;

 private:
  static constexpr uint32_t kQuickPolls = 64;

  enum class Stage : uint8_t { kSpinning, kYielding, kArmed };

  void pause_slowly(Awaited awaited);
  void yield(Awaited awaited);
  void sleep(Awaited awaited, Patience& patience);
  void end_long_wait();
  void check_health_slowly(Duration now, int needed_peer);

  const Board& board_;
  CoreSharing sharing_;
  WaitCallback callback_;

  const char* activity_ = "";
  Duration timeout_{};
  bool pairwise_ = false;

  uint64_t polls_ = 0;
  uint32_t yields_ = 0;
  Stage stage_ = Stage::kSpinning;
  std::optional<Patience> patience_;
  // Raised at the next pause, since what is awaited may have come just before the trouble did.
  std::optional<Error> verdict_;

  Duration last_check_{};
  // Trouble that did not block this rank, and when there first was any.
  std::optional<Error> distant_trouble_;
  Duration distant_trouble_seen_{};
};

}  // namespace rf::engine
