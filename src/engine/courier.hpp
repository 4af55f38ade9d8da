// Moves one run of bytes between a caller's buffer and a message, in the fastest way that it may.
#pragma once

#include "engine/store_chooser.hpp"
#include "kernels/copy.hpp"
#include "transport/transport.hpp"

namespace rf::engine {

struct Handling {
  // The call's buffers are too large to stay in the cache, so they should not pass through it.
  bool stream = false;
  // The source stays unchanged until its readers have released it, and the sender will wait for
  // that. So they may read it where it lies.
  bool may_lend = false;
  // Its readers will only copy it.
  bool is_copied = false;
};

class Courier {
 public:
  explicit Courier(transport::Transport* transport)
      : transport_(transport), copy_(kernels::find_copy_kernel()) {}

  // Sends to all peers and returns kNoPeer, or to none and returns one that has no room.
  [[nodiscard]] int try_send(const transport::Message& message, std::span<const int> peers,
                             const std::byte* source, Handling handling);

  // Copies the oldest message from peer to sink and releases it, unless the result has no data.
  [[nodiscard]] transport::Arrival try_receive(const transport::Message& message, int peer,
                                               std::byte* sink, Handling handling);

  // sink is apart from source, or equal to it.
  void copy(std::byte* sink, const std::byte* source, size_t bytes, bool stream) const;

 private:
  transport::Transport* transport_;
  kernels::CopyKernel copy_;
  StoreChooser stores_;
};

}  // namespace rf::engine
