// The steps of random programs, which every rank derives from the same seeds.
#pragma once

#include <optional>

#include "api/support/call.hpp"

namespace rf::test {

// This rank's part in a collective or a message, on two or more ranks.
[[nodiscard]] std::optional<Call> step_of(const rf_comm* comm, uint64_t seed);

// Now and then long enough for the other ranks to stop spinning and sleep.
void dawdle(Random& random);

}  // namespace rf::test
