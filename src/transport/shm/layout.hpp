// Where the rings, desks, blocks and carousels of a communicator lie in its shared memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "os/peer_memory.hpp"
#include "transport/shm/ring.hpp"
#include "transport/transport.hpp"

namespace rf::transport::shm {

// The rings from one rank to another. A ring keeps to one format, since old ll128 data could pass
// for an ll flag.
enum class Channel : uint8_t { kCollective, kCollectiveLl, kPointToPoint };
inline constexpr size_t kChannels = 3;

// How many more blocks a rank may have given to a peer than it got from that peer.
inline constexpr int kGiftLimit = 3;

// Where the readers of a rank's lent messages find it.
struct alignas(kApartBytes) Desk {
  os::ProcessCard card;
  std::atomic<uint64_t> pleas;  // How many have ever been made.
};

[[noreturn, gnu::cold]] void throw_damaged(int peer);

class Layout {
 public:
  explicit Layout(int ranks);

  [[nodiscard]] size_t total_bytes() const { return carousel_offset(static_cast<int>(ranks_)); }

  [[nodiscard]] size_t ring_offset(int sender, int receiver, Channel channel) const;
  [[nodiscard]] size_t desk_offset(int rank) const { return ring_bytes_ + rank * sizeof(Desk); }

  [[nodiscard]] size_t block_bytes() const { return block_bytes_; }
  [[nodiscard]] size_t block_offset(size_t block) const {
    return ring_bytes_ + ranks_ * sizeof(Desk) + block * (block_bytes_ + kBlockSkew);
  }
  // Apart from those that block_count() counts.
  [[nodiscard]] size_t spare_block_offset(int rank) const {
    return block_offset(block_count() + rank);
  }
  [[nodiscard]] size_t carousel_bytes() const { return carousel_bytes_; }
  [[nodiscard]] size_t carousel_offset(int rank) const {
    return round_up(block_offset(block_count() + ranks_), kPageBytes) + rank * carousel_bytes_;
  }
  [[nodiscard]] size_t block_count() const { return ranks_ * blocks_per_rank(); }
  // Enough for all gifts and all loans at once, and one more loan for a send to each peer.
  [[nodiscard]] size_t blocks_per_rank() const;
  [[nodiscard]] size_t loan_limit(Lane lane) const;

 private:
  // Keeps the starts of blocks, where short messages lie, out of each other's cache sets.
  static constexpr size_t kBlockSkew = 9 * kApartBytes;

  size_t ranks_;
  size_t ring_bytes_;
  size_t block_bytes_ = 128 * kKiB;  // Less if that would take too much memory.
  size_t carousel_bytes_ = 0;        // A multiple of that.
};

}  // namespace rf::transport::shm
