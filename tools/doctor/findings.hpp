// All that the doctor has found and measured in a job.
#pragma once

#include <algorithm>
#include <vector>

#include "base/settings.hpp"
#include "doctor/facts.hpp"

namespace rf::doctor {

// Ranks that share memory.
struct Host {
  std::vector<int> ranks;
  os::Address address{};  // By which the others reach it. Any address if it is the only host.
  bool refuses_direct_reads = false;
};

struct Pair {
  int from;
  int to;
  double latency_seconds = 0;  // Half a round trip.
  double bytes_per_second = 0;
};

struct Findings {
  std::string launcher{};  // Empty if there is none.
  Settings settings{};
  std::vector<Facts> ranks{};
  std::vector<Host> hosts{};
  std::string network{};  // The transport between hosts.
  std::vector<Pair> pairs{};

  [[nodiscard]] const Facts& facts_of(const Host& host) const { return ranks[host.ranks[0]]; }

  [[nodiscard]] int host_of(int rank) const {
    const auto holds = [&](const Host& host) { return std::ranges::count(host.ranks, rank) != 0; };
    return static_cast<int>(std::ranges::find_if(hosts, holds) - hosts.begin());
  }

  // Null if no interface has its address, as behind a gateway.
  [[nodiscard]] const Interface* interface_of(const Host& host) const {
    for (const Interface& each : facts_of(host).interfaces()) {
      if (each.address == host.address) return &each;
    }
    return nullptr;
  }
};

// What could be better, and how. Each is one paragraph.
[[nodiscard]] std::vector<std::string> advise(const Findings& findings);

[[nodiscard]] std::string make_report(const Findings& findings);

}  // namespace rf::doctor
