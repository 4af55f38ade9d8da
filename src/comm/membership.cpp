#include "comm/membership.hpp"

#include "base/machine.hpp"
#include "transport/shm/shm_transport.hpp"

namespace rf::comm {
namespace {

// The memory holds the header, the board, the ballots, and the transport's part.
constexpr size_t kBoardOffset = kApartBytes;

size_t ballot_offset(int size, int round) {
  return round_up(kBoardOffset + engine::Board::shared_bytes(size), kApartBytes) +
         static_cast<size_t>(round) * Ballot::shared_bytes(size);
}

size_t transport_offset(int size) { return round_up(ballot_offset(size, kBallots), kPageBytes); }

// The outcome is 0 until it is settled; then this, or 1 + the rank that failed.
constexpr int32_t kFormed = -1;

}  // namespace

size_t Membership::shared_bytes(int size) {
  return transport_offset(size) + transport::shm::shared_bytes(size);
}

Membership::Membership(const os::Descriptor& memory, uint64_t memory_id, int rank, int size)
    : memory_id_(memory_id),
      mapping_(os::Mapping::open(memory, shared_bytes(size), memory_id)),
      memory_(mapping_->data()),
      board_(memory_ + kBoardOffset, rank, size),
      lifeline_(std::in_place, board_.own().lifeline) {
  show_presence();
}

Membership::Membership()
    : private_memory_(
          std::make_shared<std::vector<PrivateLines>>(transport_offset(1) / sizeof(PrivateLines))),
      memory_(reinterpret_cast<std::byte*>(private_memory_->data())),
      board_(memory_ + kBoardOffset, 0, 1) {
  show_presence();
}

void Membership::show_presence() const {
  board_.own().allowed_cpus = allowed_cpus();
  board_.own().presence.store(engine::Presence::kJoined);
}

Membership::~Membership() {
  if (!is_at_home()) return;
  board_.own().presence.store(engine::Presence::kDeparted);
  board_.raise_trouble();
}

Ballot Membership::ballot(int round) const {
  return {memory_ + ballot_offset(board_.size(), round), board_.size()};
}

std::byte* Membership::transport_memory() const {
  return memory_ + transport_offset(board_.size());
}

void Membership::settle(int32_t outcome) const {
  int32_t unsettled = 0;
  this->outcome().compare_exchange_strong(unsettled, outcome);
  board_.ring_all();
}

void Membership::declare_formed() const { settle(kFormed); }

void Membership::declare_failed(const Error& error) const {
  if (outcome().load() != 0) return;
  board_.own().failure.publish(error);
  // Should the communicator form at this very moment, its first call reports the failure.
  board_.raise_trouble();
  settle(1 + board_.rank());
}

bool Membership::is_formed() const {
  const int32_t settled = outcome().load();
  if (settled >= 1 && settled <= board_.size()) {
    if (std::optional<Error> failure = board_.record(settled - 1).failure.read()) {
      throw *std::move(failure);
    }
  }
  return settled == kFormed;
}

}  // namespace rf::comm
