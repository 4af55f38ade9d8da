// Brings the ranks of one host together: rank 0 makes the shared memory, and hands it to each that
// proves the key.
#pragma once

#include <functional>
#include <memory>

#include "bootstrap/venue.hpp"
#include "comm/membership.hpp"
#include "engine/patience.hpp"
#include "network/endpoint.hpp"
#include "observe/observers.hpp"

namespace rf::comm {

struct JoinRequest {
  bootstrap::JobKey key;
  int rank;
  int size;
  Settings settings;
  engine::WaitCallback on_wait;
  observe::Outputs outputs{};
  // Optional: whether a rank is known, by other means, to be gone. It may throw to end the wait.
  std::function<bool(int rank)> is_gone{};
  // After a split or a shrink: who each rank is in the communicator with which it all began.
  std::vector<int> original_ranks{};
  // Where ranks meet that may be on several hosts; and once they have, where each is.
  std::optional<bootstrap::Venue> venue{};
  std::optional<network::Directory> directory{};
};

// Throws an error that names the ranks that request.is_gone, or a board if there is one, knows to
// be gone.
void throw_if_any_lost(const JoinRequest& request, const engine::Board* board = nullptr);
// How often to do that. Each search asks about every rank, so a large job searches less often.
[[nodiscard]] inline Duration search_interval(const JoinRequest& request) {
  return std::chrono::milliseconds(20 + request.size);
}

// Returns once all ranks have joined. All learn the port that rank 0 gives.
[[nodiscard]] std::unique_ptr<Membership> join(const JoinRequest& request, uint16_t port = 0);

}  // namespace rf::comm
