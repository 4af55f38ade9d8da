// One rank's place in a communicator's shared memory.
#pragma once

#include <memory>
#include <optional>

#include "comm/ballot.hpp"
#include "engine/board.hpp"
#include "os/lifeline.hpp"
#include "os/shared_memory.hpp"

namespace rf::comm {

// Shows the rank as present for its own lifetime.
class Membership {
 public:
  [[nodiscard]] static size_t shared_bytes(int size);

  Membership(const os::Descriptor& memory, uint64_t memory_id, int rank, int size);
  // A world of one, in private memory.
  Membership();
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership();

  // False in a forked child, where nothing else may be used.
  [[nodiscard]] bool is_at_home() const { return home_.is_current(); }

  // Random, and the same on all ranks.
  [[nodiscard]] uint64_t memory_id() const { return memory_id_; }
  [[nodiscard]] const engine::Board& board() const { return board_; }
  // Keeps a copy of the board usable.
  [[nodiscard]] std::shared_ptr<const void> memory_owner() const {
    if (mapping_) return mapping_;
    return private_memory_;
  }
  [[nodiscard]] Ballot ballot(int round) const;
  [[nodiscard]] std::byte* transport_memory() const;

  // What rank 0 sets before it admits anybody.
  void set_port(uint16_t port) const { header().port.store(port); }
  [[nodiscard]] uint16_t port() const { return header().port.load(); }

  // Creation succeeds or fails for all ranks alike: the first of these two calls, on any rank,
  // settles it.
  void declare_formed() const;
  void declare_failed(const Error& error) const;
  // Throws if creation failed.
  [[nodiscard]] bool is_formed() const;

 private:
  struct Header {
    std::atomic<int32_t> outcome;
    std::atomic<uint16_t> port;
  };

  void show_presence() const;
  void settle(int32_t outcome) const;
  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(memory_); }
  [[nodiscard]] std::atomic<int32_t>& outcome() const { return header().outcome; }

  struct alignas(kApartBytes) PrivateLines {
    std::array<std::byte, kApartBytes> bytes;
  };

  os::HomeProcess home_;
  uint64_t memory_id_ = 0;
  std::shared_ptr<os::Mapping> mapping_;
  std::shared_ptr<std::vector<PrivateLines>> private_memory_;
  std::byte* memory_;
  engine::Board board_;
  std::optional<os::LifelineHold> lifeline_;
};

}  // namespace rf::comm
