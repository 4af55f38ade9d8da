// What the ranks of a communicator publish about themselves. It lives in shared memory, starts as
// zeros, and each record has one writer, except that anybody may mark a rank dead.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/sizes.hpp"
#include "os/doorbell.hpp"
#include "os/lifeline.hpp"

namespace rf::engine {

inline constexpr size_t kCallHistory = 512;

struct CallRecord {
  std::atomic<uint64_t> count;
  std::atomic<uint64_t> kind;
  std::atomic<uint64_t> checksum;
  std::atomic<uint64_t> digest;  // Of this call and all before it.
};

// The error that ended a rank's communicator. It is written once.
class FailureRecord {
 public:
  void publish(const Error& error);
  [[nodiscard]] bool is_published() const { return status_.load() != RF_OK; }
  [[nodiscard]] std::optional<Error> read() const;

 private:
  std::atomic<rf_status> status_;
  uint64_t call_;
  std::bitset<kMaxRanks> ranks_;
  std::array<char, 2048> message_;
};

enum class Presence : uint32_t { kAbsent, kJoined, kDeparted, kDead };

struct RankRecord {
  // How many collectives it has begun, and finished.
  alignas(kApartBytes) std::atomic<uint64_t> entered;
  std::atomic<uint64_t> completed;

  // Where it last gave up its core (see Awaited), and the coarse time when it last woke in a wait.
  alignas(kApartBytes) std::atomic<uint64_t> position;
  std::atomic<int64_t> heartbeat;

  alignas(kApartBytes) std::atomic<Presence> presence;
  std::atomic<uint32_t> aborts;
  std::atomic<bool> is_full;  // Of early messages.
  os::Lifeline lifeline;
  cpu_set_t allowed_cpus;
  FailureRecord failure;

  // By sender: whether it has any early message.
  alignas(kApartBytes) std::array<std::atomic<bool>, kMaxRanks> holds_early;

  alignas(kApartBytes) std::array<CallRecord, kCallHistory> history;

  [[nodiscard]] bool is_gone() const { return presence.load() > Presence::kJoined; }
};

// One rank's view of the board.
class Board {
 public:
  [[nodiscard]] static size_t shared_bytes(int size);

  Board(std::byte* memory, int rank, int size);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] RankRecord& record(int rank) const { return records_[rank]; }
  [[nodiscard]] RankRecord& own() const { return records_[rank_]; }
  [[nodiscard]] std::span<os::Doorbell> doorbells() const {
    return {doorbells_, static_cast<size_t>(size_)};
  }
  // The processor on which a rank was last seen, plus one.
  [[nodiscard]] std::atomic<uint32_t>& cpu(int rank) const { return cpus_[rank]; }

  // Whether any rank has failed, aborted, died or left. Until then nobody needs to look further.
  [[nodiscard]] bool has_trouble() const { return header_->trouble.load(); }
  // Both are safe in a signal handler.
  void raise_trouble() const;
  void ring_all() const;

  // Marks the ranks whose processes have died. The second form does so only if no rank has lately.
  void find_the_dead() const;
  void find_the_dead_if_due(Duration coarse_time) const;

  // How many processors the ranks have between them.
  [[nodiscard]] int count_cores() const;

 private:
  struct Header {
    alignas(kApartBytes) std::atomic<bool> trouble;
    alignas(kApartBytes) std::atomic<int64_t> last_search;
  };

  int rank_;
  int size_;
  Header* header_;
  os::Doorbell* doorbells_;
  RankRecord* records_;
  std::atomic<uint32_t>* cpus_;
};

}  // namespace rf::engine
