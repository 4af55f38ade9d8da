// What one rank can find out about where it runs. It travels between ranks as it is.
#pragma once

#include <sched.h>

#include <array>
#include <span>
#include <string>

#include "os/address.hpp"
#include "os/peer_memory.hpp"

namespace rf::doctor {

struct Interface {
  std::array<char, 16> name{};
  os::Address address{};
  int prefix_bits = 0;
  int mtu = 0;
  int megabits = 0;  // 0 if the driver does not say.

  [[nodiscard]] bool is_in_subnet_of(const Interface& other) const;
};

struct Facts {
  std::array<char, 65> host_name{};
  uint64_t machine = 0;  // Equal under one kernel.
  uint64_t user = 0;
  uint64_t network_namespace = 0;
  cpu_set_t cpus{};
  int cpu_quota = 0;  // 0 if there is none.
  uint64_t descriptor_limit = 0;
  bool has_rdma = false;
  os::ProcessCard process{};
  // Rank 0 may know itself only by an address that no other host would use.
  os::Address address_of_rank_0{};
  size_t interface_count = 0;
  std::array<Interface, 24> interface_slots{};

  // Those that are connected, one for each address.
  [[nodiscard]] std::span<const Interface> interfaces() const {
    return std::span(interface_slots).first(interface_count);
  }
};

// All but address_of_rank_0.
[[nodiscard]] Facts find_own_facts();

}  // namespace rf::doctor
