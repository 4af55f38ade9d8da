// Moves one run of bytes between a caller's buffer and a message, in the fastest way that it may.
#pragma once

#include "engine/board.hpp"
#include "engine/store_chooser.hpp"
#include "kernels/copy.hpp"
#include "transport/transport.hpp"

namespace rf::engine {

// With stream, the call's buffers are too large to stay in the cache, so they should not pass
// through it.
class Courier {
 public:
  Courier(const Board& board, transport::Transport* transport)
      : board_(board), transport_(transport), copy_(kernels::find_copy_kernel()) {}

  // Sends to all peers and returns kNoPeer, or to none and returns one that has no room.
  [[nodiscard]] int try_send(const transport::Message& message, std::span<const int> peers,
                             const std::byte* source, bool stream);

  // Copies the oldest message from peer to sink and releases it, unless the result has no data.
  // See Transport::try_peek for a sink that is longer than the message, and for why it matters
  // whether the next try will have the same one.
  [[nodiscard]] transport::Arrival try_receive(const transport::Message& message, int peer,
                                               std::span<std::byte> sink, bool stream,
                                               bool sink_lasts = true);

  // To be called between reading a message and releasing it. If it was lent, and its owner is no
  // longer in the call, this throws the reason.
  void check_lender(const transport::Message& message, int peer) const {
    if (message.bytes >= transport::kShortestLoan && transport_->is_lent(message, peer)) {
      check_presence(peer);
    }
  }

  // sink is apart from source, or equal to it.
  void copy(std::byte* sink, const std::byte* source, size_t bytes, bool stream) const;

 private:
  void check_presence(int peer) const;

  const Board& board_;
  transport::Transport* transport_;
  kernels::CopyKernel copy_;
  StoreChooser stores_;
  mutable std::atomic<uint64_t> checks_ = 0;
};

}  // namespace rf::engine
