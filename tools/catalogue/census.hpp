// Counts what the schedules of a call do between hosts.
#pragma once

#include "catalogue/call.hpp"

namespace rf::catalogue_tool {

struct Census {
  // The most that any rank has of each.
  size_t steps = 0;
  size_t rounds = 0;
  size_t connections = 0;  // Ranks on other hosts that it sends to or hears from.

  size_t crossing_bytes = 0;
  size_t link_bytes = 0;  // The most that go into one host, or out of one.
  // Over all ranks and rounds: what the verifier's time and memory grow with.
  size_t parts = 0;
};

// The call has a placement. Only one schedule is in memory at a time.
[[nodiscard]] Census take_census(const algorithms::Entry& entry, const Call& call);

}  // namespace rf::catalogue_tool
