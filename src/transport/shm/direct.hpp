// The direct protocol: a message is only a header, which says where its data lies in the sender.
//
// The reader maps that memory if it is from the shared heap, and otherwise fetches the data with a
// system call. Either may be forbidden, at any time. Then the reader pleads, and the lender, which
// is still in its call, passes the data through its spare block and lends that reader no more.
#pragma once

#include <array>
#include <vector>

#include "base/settings.hpp"
#include "os/doorbell.hpp"
#include "transport/shm/layout.hpp"

namespace rf::transport::shm {

// The note in the header of a lent message.
inline constexpr uint32_t kLentNote = UINT32_MAX;

// A rank's means of lending, and of reading what is lent to it.
class Direct {
 public:
  Direct(std::byte* memory, const Layout& layout, std::span<os::Doorbell> doorbells, int rank,
         Protocol protocol);

  // Whether lending is possible, and either forced or faster than staging.
  [[nodiscard]] bool should_lend(const Message& message, std::span<const int> peers,
                                 const Loan& loan);
  void lend(const Message& message, int peer, RingWriter& writer, const Loan& loan);
  [[nodiscard]] uint64_t last_loan(Lane lane, int peer) const {
    return peers_[peer].lanes[static_cast<size_t>(lane)].last_loan;
  }
  void answer_pleas();

  // The data of the lent message at the front of reader, or null if it has yet to come. See
  // Transport::try_peek for sink.
  [[nodiscard]] const std::byte* borrow(const Message& message, int peer, const RingReader& reader,
                                        std::span<std::byte> sink);

 private:
  struct LaneState {
    RingWriter* writer = nullptr;  // Set by the first loan.
    uint64_t last_loan = 0;        // The position after it.
    std::vector<std::byte> copy;   // Of a message from the peer that had no sink.
  };

  // What a fetch brought beyond its own message.
  struct Surplus {
    uint64_t stamp = 0;
    uint64_t address = 0;
    std::span<std::byte> place;
  };

  struct Peer {
    os::PeerMemory memory;
    std::array<LaneState, 2> lanes;
    Surplus surplus;
    // The end of the last run for the peer whose pages were looked up.
    const std::byte* known_run_end = nullptr;
    bool is_run_on_huge_pages = false;
    bool can_map = true;  // As far as this rank knows of the peer.
    bool can_fetch = true;
  };

  [[nodiscard]] bool is_worth_fetching(std::span<const int> peers, const Loan& loan);
  // sink has room for the message, and for no more than the peer has at address.
  [[nodiscard]] bool try_fetch(const Message& message, int peer, uint64_t address,
                               std::span<std::byte> sink);
  [[nodiscard]] bool try_answer(int peer, RingWriter& writer);
  void plead(int peer, Ring& ring);
  [[nodiscard]] bool try_take_answer(int peer, Ring& ring, std::span<std::byte> sink);
  [[nodiscard]] Desk& desk(int rank) const {
    return *reinterpret_cast<Desk*>(memory_ + layout_.desk_offset(rank));
  }
  [[nodiscard]] std::byte* spare_block(int rank) const {
    return memory_ + layout_.spare_block_offset(rank);
  }

  std::byte* memory_;
  const Layout& layout_;
  std::span<os::Doorbell> doorbells_;
  int rank_;
  Protocol protocol_;
  std::vector<Peer> peers_;
  uint64_t pleas_answered_ = 0;
  const Ring* last_answered_ = nullptr;  // Its reader may still need the spare block.
};

}  // namespace rf::transport::shm
