// Chooses the transport of a communicator, and describes it to the algorithms.
#pragma once

#include "algorithms/algorithm.hpp"
#include "comm/establish.hpp"

namespace rf::comm {

// How one rank reaches the others.
class Routes {
 public:
  explicit Routes(const Established& established);
  Routes(const Routes&) = delete;
  Routes& operator=(const Routes&) = delete;

  // The same on all ranks. It points into this object.
  [[nodiscard]] const algorithms::Topology& topology() const { return topology_; }
  // Whether this rank's machine has more ranks than cores.
  [[nodiscard]] bool is_crowded() const { return is_crowded_; }
  // How many ranks share its caches.
  [[nodiscard]] int machine_ranks() const { return machine_ranks_; }

  // Null in a world of one.
  [[nodiscard]] std::unique_ptr<transport::Transport> make_transport() const;

  [[nodiscard]] rf_rank_info describe(int rank) const;

 private:
  const Established& established_;
  std::optional<Placement> placement_;
  std::vector<std::string> addresses_;
  algorithms::Topology topology_{};
  bool is_crowded_ = false;
  int machine_ranks_;
};

}  // namespace rf::comm
