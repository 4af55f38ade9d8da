// Matches sends with receives, in order for each peer and tag. It never waits.
//
// A short message leaves at once. If a receive has to look past it, it is set aside in ordinary
// memory. A long one is only announced, and flows once its receive has been posted; then it may
// also be lent, since its reader is sure to come. A rank that has set too much aside gets all
// messages announced.
#pragma once

#include <vector>

#include "base/intrusive_list.hpp"
#include "engine/courier.hpp"
#include "engine/early_messages.hpp"
#include "engine/transfer.hpp"

namespace rf::engine {

// Longer messages wait for their receive, so that they never have to be set aside.
inline constexpr size_t kEagerBytes = 256 * kKiB;

// Throws RF_ERROR_MISMATCH unless that rank's receive expects a message of this count and type.
void check_agreement(int rank, const Transfer& receive, uint64_t count, rf_dtype dtype);

class Mailbox {
 public:
  // A world of one has no transport.
  Mailbox(transport::Transport* transport, Courier& courier, const Board& board)
      : transport_(transport),
        courier_(courier),
        board_(board),
        rank_(board.rank()),
        early_(board),
        peers_(board.size()) {
    active_.reserve(board.size());
  }

  // transfer must stay where it is until advance() has marked it as done.
  void post(Transfer& transfer);

  // A quicker way for a short message, while nothing else is posted.
  enum class Shortcut : uint8_t { kDone, kNotYet, kClosed };
  [[nodiscard]] Shortcut try_shortcut(const Transfer& transfer);

  // Does a bounded amount of work on all that is posted.
  struct Work {
    bool was_done = false;
    size_t finished = 0;  // Transfers, since the last time.
  };
  Work advance();

  // Reads what has come from peer, until a message with that tag has been set aside.
  [[nodiscard]] bool probe(int peer, int tag);

  // Whether a message from peer has been set aside: one with that tag, or any at all.
  [[nodiscard]] bool holds(int peer, int tag) const {
    return early_.find_by_tag(peer, tag) != nullptr;
  }
  [[nodiscard]] bool holds_any(int peer) const { return early_.holds_any(peer); }
  // Whether peer has received all that this rank has sent it.
  [[nodiscard]] bool is_delivered_to(int peer) const;

 private:
  struct Peer {
    IntrusiveList<Transfer> sends;
    IntrusiveList<Transfer> receives;
    uint32_t last_id = 0;
    size_t listeners = 0;  // Transfers that need frames from this peer.
    // These spare a look at each of what may be thousands of transfers.
    size_t clearances_due = 0;
    size_t finished_sends = 0;
    size_t finished_receives = 0;

    [[nodiscard]] bool is_idle() const { return sends.empty() && receives.empty(); }
  };

  // Each of these says whether it did anything.
  bool deliver_to_self();
  bool write_frames(int peer);
  bool begin(Transfer& send);
  bool write_data(Transfer& send);
  bool collect_loans(Transfer& send);
  bool read_frame(int peer);
  bool read_whole(int peer, Frame frame);
  bool read_announcement(int peer, Frame frame);
  bool read_data(int peer, Frame frame);
  bool read_clearance(int peer, Frame frame);
  [[nodiscard]] bool write(int peer, Frame frame, const void* data, bool stream = false);
  [[nodiscard]] bool read(int peer, Frame frame, void* sink, bool stream = false);
  // Reads the frame onto the end of message.
  [[nodiscard]] bool append(int peer, Frame frame, EarlyMessages::Message& message);
  [[nodiscard]] bool is_full(int peer) const {
    return board_.record(peer).is_full.load(std::memory_order_relaxed);
  }

  // The first posted receive for the message, after checking that they agree; or null.
  [[nodiscard]] Transfer* find_receive(int peer, const Envelope& envelope) const;
  // The receive has met its message, of which it has the first bytes.
  void accept(Transfer& receive, const Envelope& envelope, size_t bytes);
  void credit(Transfer& receive, size_t bytes);
  void finish(Transfer& transfer);

  transport::Transport* transport_;
  Courier& courier_;
  const Board& board_;
  int rank_;
  EarlyMessages early_;
  std::vector<Peer> peers_;
  std::vector<int> active_;  // The peers that are not idle.
};

}  // namespace rf::engine
