// Which ranks share a host, and with it memory.
#pragma once

#include <map>
#include <span>
#include <vector>

namespace rf {

// Hosts are numbered in the order of their lowest ranks.
class Placement {
 public:
  // Ranks with equal labels share a host.
  explicit Placement(std::span<const int> labels) {
    std::map<int, int> hosts;
    for (const int label : labels) {
      const int host = hosts.try_emplace(label, static_cast<int>(hosts.size())).first->second;
      ranks_on_.resize(hosts.size());
      ranks_on_[host].push_back(ranks());
      host_of_.push_back(host);
    }
  }

  [[nodiscard]] int ranks() const { return static_cast<int>(host_of_.size()); }
  [[nodiscard]] int hosts() const { return static_cast<int>(ranks_on_.size()); }
  [[nodiscard]] int host_of(int rank) const { return host_of_[rank]; }
  // In rising order.
  [[nodiscard]] const std::vector<int>& ranks_on(int host) const { return ranks_on_[host]; }

 private:
  std::vector<int> host_of_;
  std::vector<std::vector<int>> ranks_on_;
};

}  // namespace rf
