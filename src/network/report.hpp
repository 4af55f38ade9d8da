// What ranks tell each other on their control connections.
#pragma once

#include <variant>

#include "base/wire.hpp"
#include "engine/rank_record.hpp"
#include "network/agreement.hpp"

namespace rf::network {

struct PastCall {
  uint64_t count;
  uint64_t kind;
  uint64_t checksum;
  uint64_t digest;
};

// How many of a sender's point-to-point messages have been received, modulo 2^32.
struct Receipt {
  int32_t sender;
  uint32_t count;
};

// A rank's record, as far as other hosts need it. Only that rank makes one.
struct Report {
  struct Facts {
    uint64_t serial;  // Grows with each report.
    uint64_t roll;    // The last roll call that it has heard.
    uint64_t entered;
    uint64_t completed;
    Duration::rep idle;  // Since it last woke in a wait.
    int32_t rank;
    engine::Presence presence;
    uint16_t is_news;  // To be passed on. Otherwise it answers a Question.
    uint16_t has_aborted;
    uint16_t is_full;
    uint16_t is_leaving;  // It will pass on no more news. One that has only finalized still does.
  };

  Facts facts{};
  std::vector<PastCall> calls{};  // The last is the one that it has entered.
  std::vector<Receipt> receipts{};
  std::optional<Error> failure{};
  Stance stance{};

  // It will send no more data.
  [[nodiscard]] bool is_final() const {
    return facts.presence != engine::Presence::kJoined || facts.has_aborted != 0 || failure;
  }
};

// A rank has gone without a word.
struct Loss {
  int32_t rank;
  engine::Presence presence;  // kDead or kCutOff.
};

// Every rank is to send a report as news.
struct RollCall {
  uint64_t number;
};

enum class Signal : uint8_t {
  kQuestion,
  kBefriend,  // From now on both sides pass on news.
  // The sender is leaving, and waits for a rank that stays to take over its news.
  kFarewell,
  kFarewellHeard,
};

using Notice = std::variant<Report, Loss, RollCall, Signal>;

[[nodiscard]] Bytes encode(const Notice& notice);
// For a communicator of that size. Throws as a WireReader does.
[[nodiscard]] Notice decode_notice(std::span<const std::byte> frame, int size);

}  // namespace rf::network
