// One job of the soak: random calls with checked results, a fault, a shrink, and more calls.
#pragma once

#include <cstdint>
#include <string>

#include "api/support/call.hpp"

namespace rf::test {

struct Episode {
  enum Fault : uint8_t { kKill, kStop, kDelay, kDisagreement, kAbort, kFaults };

  // All of it follows from the seed.
  explicit Episode(uint64_t episode_seed, uint64_t mean_calls);

  // Gives how many calls were made and checked, counting each rank's.
  [[nodiscard]] uint64_t run() const;
  [[nodiscard]] std::string describe() const;

  uint64_t seed;
  int size;
  const char* wiring_name;
  Setting setting;
  uint64_t steps;
  Fault fault;
  int victim;
  uint64_t fault_step;
};

// The bytes of the calling process's heap that are in use.
[[nodiscard]] int64_t heap_bytes();

}  // namespace rf::test
