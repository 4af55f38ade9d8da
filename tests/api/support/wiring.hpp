// How the ranks of a test reach each other. One suite thus runs over every transport and mixture.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rf::test {

inline constexpr const char* kWiringVariable = "RANKFOLD_TEST_WIRING";

struct Wiring {
  enum Hosts : uint8_t { kOne, kOneForEachRank, kBlocks, kRoundRobin };

  std::string_view name;
  Hosts hosts;
  const char* transport = nullptr;
  const char* id_interface = nullptr;

  [[nodiscard]] bool has_labels() const { return hosts == kBlocks || hosts == kRoundRobin; }
  [[nodiscard]] bool uses_network() const { return hosts != kOne; }
  [[nodiscard]] std::string_view network() const { return name.starts_with("ucx") ? "ucx" : "tcp"; }

  // Any two or more ranks span hosts, unless all share one. Blocks are 1+1, 2+1, 2+2, 3+2, 3+3+1...
  [[nodiscard]] int host_of(int rank, int size) const {
    switch (hosts) {
      case kOneForEachRank:
        return rank;
      case kBlocks:
        return rank / std::min((size + 1) / 2, 3);
      case kRoundRobin:
        return rank % (size < 6 ? 2 : 3);
      default:
        return 0;
    }
  }
};

inline constexpr auto kWirings = std::to_array<Wiring>({
    {"shm", Wiring::kOne},
    {"tcp", Wiring::kOneForEachRank, "tcp"},
    {"ipv6", Wiring::kOneForEachRank, "tcp", "::1"},
    {"blocks", Wiring::kBlocks, "shm,tcp"},
    {"round_robin", Wiring::kRoundRobin, "shm,tcp", "127.0.0.1"},
    {"ucx", Wiring::kOneForEachRank, "ucx"},
    {"ucx_blocks", Wiring::kBlocks, "shm,ucx"},
});

// The one that kWiringVariable names, or else the first.
[[nodiscard]] inline const Wiring& wiring() {
  const char* const name = std::getenv(kWiringVariable);
  if (name == nullptr) return kWirings.front();
  std::string names;
  for (const Wiring& each : kWirings) {
    if (each.name == name) return each;
    names += " " + std::string(each.name);
  }
  throw std::invalid_argument(std::string(kWiringVariable) + " must be one of:" + names);
}

}  // namespace rf::test
