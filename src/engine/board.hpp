// The records of all ranks of a communicator. Those of one host lie in its shared memory, and the
// others are mirrors.
#pragma once

#include <memory>
#include <span>

#include "engine/outlook.hpp"
#include "os/doorbell.hpp"

namespace rf::engine {

// One rank's view of the board.
class Board {
 public:
  [[nodiscard]] static size_t shared_bytes(int size);

  Board(std::byte* memory, int rank, int size);
  // For a communicator that spans hosts. host is the board of the ranks on this one.
  Board(Board host, int rank, std::shared_ptr<Outlook> outlook);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] RankRecord& own() const { return records_[slot_]; }
  [[nodiscard]] RankRecord& record(int rank) const {
    return is_remote(rank) ? outlook_->mirror(rank).record : records_[slot_of(rank)];
  }

  // Null if all ranks share this host.
  [[nodiscard]] Outlook* outlook() const { return outlook_.get(); }
  [[nodiscard]] bool is_remote(int rank) const { return slot_of(rank) == Outlook::kRemote; }

  // The ranks of this host are also numbered among themselves, by slots.
  [[nodiscard]] int slot_of(int rank) const { return outlook_ ? outlook_->slot(rank) : rank; }
  [[nodiscard]] int slot() const { return slot_; }
  [[nodiscard]] std::span<os::Doorbell> doorbells() const {
    return {doorbells_, static_cast<size_t>(slots_)};
  }
  [[nodiscard]] os::Doorbell& doorbell() const { return doorbells_[slot_]; }
  // The processor on which a slot's rank was last seen, plus one.
  [[nodiscard]] std::atomic<uint32_t>& cpu(int slot) const { return cpus_[slot]; }

  // Whether any rank has failed, aborted, died or left. Until then nobody needs to look further.
  [[nodiscard]] bool has_trouble() const { return header_->trouble.load(); }
  // All three are safe in a signal handler. The first also tells other hosts of this rank's state.
  void raise_trouble() const;
  void raise_trouble_here() const;
  void ring_all() const;

  // Marks the ranks of this host whose processes have died. The second form does so only if no rank
  // has lately.
  void find_the_dead() const;
  void find_the_dead_if_due(Duration coarse_time) const;

  // How many processors the ranks of this host have between them.
  [[nodiscard]] int count_cores() const;

 private:
  struct Header {
    alignas(kApartBytes) std::atomic<bool> trouble;
    alignas(kApartBytes) std::atomic<int64_t> last_search;
  };

  int rank_;
  int size_;
  int slot_;
  int slots_;
  Header* header_;
  os::Doorbell* doorbells_;
  RankRecord* records_;
  std::atomic<uint32_t>* cpus_;
  std::shared_ptr<Outlook> outlook_;
};

}  // namespace rf::engine
