// The transport to ranks on other hosts, over any kind of stream.
#pragma once

#include "transport/stream/link.hpp"

namespace rf::transport {

// Two for each rank of a communicator, of which those to other hosts are used.
class Links {
 public:
  Links(LinkOwner& owner, int ranks);

  [[nodiscard]] LinkOwner& owner() const { return owner_; }
  [[nodiscard]] int ranks() const { return static_cast<int>(links_.size() / kLanes.size()); }
  [[nodiscard]] Link& at(int peer, Lane lane) const {
    return *links_[peer * kLanes.size() + static_cast<size_t>(lane)];
  }

 private:
  LinkOwner& owner_;
  std::vector<std::unique_ptr<Link>> links_;
};

// Keeps the buffers for that many peers within a rank's share of staging memory.
[[nodiscard]] size_t max_stream_message_bytes(int ranks);

[[nodiscard]] std::unique_ptr<RemoteTransport> make_stream_transport(const Links& links,
                                                                     size_t max_message_bytes);

}  // namespace rf::transport
