// Finds out which ranks can share memory, by trying: equal host names or addresses prove nothing.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "bootstrap/gate.hpp"

namespace rf::bootstrap {

// The first prober on a host hands a page of shared memory to all that follow. So each must last
// until all ranks have probed.
class HostProbe {
 public:
  // before_waiting is as for knock.
  HostProbe(const JobKey& key, const std::function<Duration()>& before_waiting);
  HostProbe(const HostProbe&) = delete;
  HostProbe& operator=(const HostProbe&) = delete;
  ~HostProbe();

  // Equal for the ranks that have mapped the same page.
  [[nodiscard]] uint64_t host() const { return host_; }

 private:
  void hand_out(Gate gate);

  JobKey key_;
  uint64_t host_ = random_word();
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace rf::bootstrap
