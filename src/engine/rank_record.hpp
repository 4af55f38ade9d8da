// What one rank publishes about itself. It starts as zeros and has one writer, except that anybody
// may mark the rank dead.
#pragma once

#include <sched.h>

#include <array>
#include <atomic>
#include <bitset>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/sizes.hpp"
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

// A rank that is cut off may well be alive.
enum class Presence : uint32_t { kAbsent, kJoined, kDeparted, kDead, kCutOff };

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

}  // namespace rf::engine
