// How a blocking call waits. While it sleeps it looks for mismatches, lost ranks and its deadline,
// and throws what it finds.
#pragma once

#include <optional>

#include "engine/diagnosis.hpp"
#include "engine/pacer.hpp"
#include "engine/patience.hpp"
#include "transport/transport.hpp"

namespace rf::engine {

class Waiter {
 public:
  // A world of one has no transport.
  Waiter(const Board& board, transport::Transport* transport, bool crowded, WaitCallback callback)
      : board_(board), transport_(transport), pacer_(board, crowded), callback_(callback) {}

  // To be called after any progress, and so at the end of every wait.
  void restart() {
    if (patience_) end_long_wait();
    pacer_.restart();
  }

  // Passes a little time. The caller polls once between any two pauses.
  void pause(const Stall& stall, uint64_t position = 0) {
    if (!pacer_.pause({stall.peer, position})) sleep(stall);
  }

  // In place of a pause, while there is other work, behind which the awaited may lie.
  void mind_timeout(const Stall& stall);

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
  void sleep(const Stall& stall);
  void end_long_wait();
  void check_health_slowly(Duration now, int needed_peer);

  const Board& board_;
  transport::Transport* transport_;
  Pacer pacer_;
  WaitCallback callback_;

  std::optional<Patience> patience_;  // During a long wait.
  // Raised at the next pause, since what is awaited may have come just before the trouble did.
  std::optional<Error> verdict_;

  Duration last_check_{};
  // Trouble that did not block this rank, and when there first was any.
  std::optional<Error> distant_trouble_;
  Duration distant_trouble_seen_{};
};

}  // namespace rf::engine
