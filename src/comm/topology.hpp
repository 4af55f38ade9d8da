// What the algorithms are told about a job's ranks. The commands that explain and tune calls ask
// here too, or their answers and rules would not match a communicator's.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "algorithms/algorithm.hpp"
#include "bootstrap/roster.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/stream/stream_transport.hpp"

namespace rf::comm {

// On one host.
[[nodiscard]] inline algorithms::Topology make_topology(int ranks, int cores, Protocol protocol) {
  return {ranks, cores, transport::shm::max_message_bytes(ranks, protocol)};
}

// It points to the placement, unless that has one host.
[[nodiscard]] inline algorithms::Topology make_topology(const Placement& placement, int cores,
                                                        Protocol protocol,
                                                        bool is_one_machine = false) {
  const int ranks = placement.ranks();
  if (placement.hosts() == 1) return make_topology(ranks, cores, protocol);
  size_t message_bytes = transport::max_stream_message_bytes(ranks);
  if (const int most = placement.whole_hosts().largest; most > 1) {
    message_bytes = std::min(message_bytes, transport::shm::max_message_bytes(most, protocol));
  }
  return {ranks, std::min(cores, ranks), message_bytes, &placement, is_one_machine};
}

// As if all machines were as crowded as the worst.
[[nodiscard]] inline algorithms::Topology make_topology(const Placement& placement,
                                                        std::span<const bootstrap::Seat> seats,
                                                        Protocol protocol) {
  const int ranks = placement.ranks();
  int cores = std::numeric_limits<int>::max();
  for (const bootstrap::Seat& seat : seats) {
    cores = std::clamp(ranks * seat.machine_cores / seat.machine_ranks, 1, cores);
  }
  return make_topology(placement, cores, protocol, seats.front().machine_ranks == ranks);
}

}  // namespace rf::comm
