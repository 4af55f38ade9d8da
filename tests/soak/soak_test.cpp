// Episodes from SOAK_SEED on, until there have been SOAK_CALLS calls and SOAK_FAULTS faults.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <iostream>

#include "api/support/process_state.hpp"
#include "soak/episode.hpp"

namespace rf::test {
namespace {

uint64_t setting(const char* name, uint64_t fallback) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : fallback;
}

TEST(Soak, EveryResultIsRightAndEveryFaultIsReported) {
  // The maker of an id keeps a listener for each interface, and the thread that serves them.
  constexpr size_t kKeptDescriptors = 8;
  const uint64_t first_seed = setting("SOAK_SEED", 1);
  const uint64_t wanted_calls = setting("SOAK_CALLS", 30'000);
  const uint64_t wanted_faults = std::max<uint64_t>(setting("SOAK_FAULTS", 20), 1);
  const uint64_t mean_calls =
      std::max<uint64_t>(setting("SOAK_LENGTH", wanted_calls / wanted_faults), 10);
  const size_t descriptors = open_descriptors().size();
  uint64_t calls = 0;
  for (uint64_t faults = 0; calls < wanted_calls || faults < wanted_faults;) {
    const Episode episode(first_seed + faults++, mean_calls);
    calls += episode.run();
    EXPECT_LE(open_descriptors().size(), descriptors + kKeptDescriptors);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a process is left";
    ASSERT_FALSE(HasFailure()) << episode.describe()
                               << "\nTo repeat: make soak SOAK_SEED=" << episode.seed
                               << " SOAK_LENGTH=" << mean_calls << " SOAK_FAULTS=1 SOAK_CALLS=0";
    const bool is_last = calls >= wanted_calls && faults >= wanted_faults;
    if (is_last || faults % 50 == 0)
      std::cout << calls << " calls, " << faults << " faults\n" << std::flush;
  }
}

}  // namespace
}  // namespace rf::test
