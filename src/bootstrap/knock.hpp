// The guest's side of the handshake.
#pragma once

#include <functional>
#include <optional>

#include "base/clock.hpp"
#include "bootstrap/handshake.hpp"
#include "os/descriptor.hpp"

namespace rf::bootstrap {

struct Admission {
  os::Descriptor memory;
  uint64_t memory_id;
  // To be closed once this rank has joined. Closing it earlier tells the host that it never will.
  os::Descriptor connection;
};

// Asks the host to be let in. Empty if no genuine host answered; throws if it refused.
// before_waiting runs before each wait, and either throws or says how long that wait may be.
[[nodiscard]] std::optional<Admission> knock(const JobKey& key, const Hello& hello,
                                             const std::function<Duration()>& before_waiting);

}  // namespace rf::bootstrap
