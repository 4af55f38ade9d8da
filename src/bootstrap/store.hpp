// Introduces the ranks of a job through the caller's key-value store.
//
// The store may still hold the keys of an earlier attempt, as it does after torchrun has restarted
// a job. So rank 0 posts a random number, each other rank answers it with a card that has a random
// number of its own, and rank 0 then posts a plan that repeats all of those.
#pragma once

#include "bootstrap/launch_environment.hpp"

namespace rf::bootstrap {

// Runs before each wait, and says how long that may be. Empty once the time is up.
using NextNap = std::function<std::optional<Duration>()>;

[[nodiscard]] LaunchEnvironment meet_at_store(const rf_store& store, Place place,
                                              const Settings& settings, const NextNap& next_nap);

}  // namespace rf::bootstrap
