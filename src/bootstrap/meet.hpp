// A caller's part at a rendezvous. Callers may come in any order.
#pragma once

#include "bootstrap/rendezvous.hpp"

namespace rf::bootstrap {

struct Caller {
  Role role = Role::kRank;
  JobKey key;
  Application application;
  Duration timeout;  // For a wait in which nobody arrives. Or kForever.
  Duration keepalive;
  // Optional. Is given the address by which this host reaches the rendezvous, and gives that of the
  // card. It is given any address on a host that knows the rendezvous only as itself.
  std::function<os::Address(const os::Address& route)> listen{};
  // Optional. Runs before each wait, and either throws or says how long that wait may be.
  std::function<Duration()> before_waiting{};
};

// Returns once all have come, with addresses that are good from this host. Number 0 holds the
// rendezvous, unless the venue is a standing one or it has already opened own.
[[nodiscard]] Roster meet(const Venue& venue, const Caller& caller,
                          std::unique_ptr<Rendezvous> own = nullptr);

}  // namespace rf::bootstrap
