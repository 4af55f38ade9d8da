// Finds out where the ranks of a new communicator are, and joins each host's ranks among themselves
// and the hosts with each other.
#pragma once

#include "comm/join.hpp"
#include "network/mesh.hpp"

namespace rf::comm {

struct Established {
  JoinRequest request;
  std::unique_ptr<Membership> membership;  // With the ranks of this host.
  std::unique_ptr<network::Mesh> mesh{};   // Null if those are all.
  // The ranks of this host could not be joined. The others may count on this rank all the same, so
  // the communicator exists, but only to report that and to be shrunk.
  std::optional<Error> failure{};

  [[nodiscard]] const engine::Board& board() const {
    return mesh ? mesh->board() : membership->board();
  }
  // Random, and the same on all ranks.
  [[nodiscard]] uint64_t id() const {
    return mesh ? mesh->directory().communicator : membership->memory_id();
  }
};

// Returns once all ranks have come. The result has no failure.
[[nodiscard]] Established establish(const JoinRequest& request);

// For ranks that have already agreed, over the network, to form a communicator. request has a
// directory.
[[nodiscard]] Established establish_agreed(const JoinRequest& request);

}  // namespace rf::comm
