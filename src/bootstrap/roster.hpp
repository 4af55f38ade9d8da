// What is said at a rendezvous. Each caller sends an application, and once all have, each gets the
// roster. The kinds of message, a refusal, and an application's first three fields are the same in
// all releases, so that differing ones can be named.
#pragma once

#include <sched.h>

#include <variant>

#include "base/clock.hpp"
#include "base/wire.hpp"
#include "bootstrap/handshake.hpp"
#include "os/address.hpp"

namespace rf::bootstrap {

struct Card {
  // Where the rank listens. Any address means that of the rendezvous.
  os::Address address{};
  int32_t ranks = 1;     // That a launcher starts.
  uint64_t host = 0;     // Equal for ranks that have been found to share memory.
  uint64_t machine = 0;  // Equal for ranks that share processors.
  cpu_set_t cpus{};
};

struct Application {
  Hello hello;
  Card card;
};

// The sender has waited for as long as it will, and asks for whom.
struct Impatience {
  Duration::rep timeout;
};

// Somebody has arrived.
struct Progress {};

struct Seat {
  os::Address address;
  int32_t ranks;
  int32_t host;  // The lowest rank with which it shares memory.
  int32_t machine_ranks;
  int32_t machine_cores;
};

struct Roster {
  uint64_t session;  // Random.
  std::vector<Seat> seats;
};

// An error ends the meeting for all, whichever side sends it.
using Remark = std::variant<Error, Application, Impatience, Progress, Roster>;

[[nodiscard]] Bytes encode(const Remark& remark);
// Throws as a WireReader does.
[[nodiscard]] Remark decode_remark(std::span<const std::byte> frame);

[[nodiscard]] Roster make_roster(std::span<const Card> cards);

// For this thread, but for the address and the host.
[[nodiscard]] Card make_card();

}  // namespace rf::bootstrap
