// Matches sends with receives, in order for each peer and tag. It never waits.
//
// A short message leaves at once. If a receive has to look past it, it is set aside in ordinary
// memory. A long one is only announced, and flows once its receive has been posted; then
// it may also be lent, since its reader is sure to come.
#pragma once

#include <list>
#include <vector>

#include "base/intrusive_list.hpp"
#include "engine/courier.hpp"
#include "engine/frame.hpp"
#include "engine/transfer.hpp"

namespace rf::engine {

class Mailbox {
 public:
  // A world of one has no transport.
  Mailbox(transport::Transport* transport, Courier& courier, int rank, int ranks)
      : transport_(transport), courier_(courier), rank_(rank), peers_(ranks) {
    active_.reserve(ranks);
  }

  // transfer must stay where it is until advance() has marked it as done.
  void post(Transfer& transfer);

  // A quicker way for a short message, while nothing else is posted.
  enum class Shortcut : uint8_t { kDone, kNotYet, kClosed };
  [[nodiscard]] Shortcut try_shortcut(const Transfer& transfer);

  // Does a bounded amount of work on all that is posted, and says whether there was any.
  bool advance();

  // Whether a message from peer has been set aside: one with that tag, or any at all.
  [[nodiscard]] bool holds(int peer, int tag) const;
  [[nodiscard]] bool holds_any(int peer) const { return !peers_[peer].early.empty(); }

 private:
  // What its first frame says of a message.
  struct Envelope {
    int tag;
    rf_dtype dtype;
    Announcement announcement;
  };

  struct EarlyMessage {
    Envelope envelope;
    std::vector<std::byte> data;  // As far as it has come.
  };

  struct Peer {
    IntrusiveList<Transfer> sends;
    IntrusiveList<Transfer> receives;
    std::list<EarlyMessage> early;
    uint32_t last_id = 0;
    size_t listeners = 0;  // Transfers that need frames from this peer.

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
  // Reads the frame onto the end of data.
  [[nodiscard]] bool append(int peer, Frame frame, std::vector<std::byte>& data);

  // The first posted receive for the message, after checking that they agree; or null.
  [[nodiscard]] Transfer* find_receive(int peer, const Envelope& envelope) const;
  void check_agreement(const Transfer& receive, const Envelope& envelope) const;
  // The receive has met its message, of which it has the first bytes.
  void accept(Transfer& receive, const Envelope& envelope, size_t bytes);
  void credit(Transfer& receive, size_t bytes);

  transport::Transport* transport_;
  Courier& courier_;
  int rank_;
  std::vector<Peer> peers_;
  std::vector<int> active_;  // The peers that are not idle.
};

}  // namespace rf::engine
