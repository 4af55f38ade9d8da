// What a tuning file says. docs/tuning.md describes the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/signature.hpp"

namespace rf {

struct TuningRule {
  // The calls that it is for. What is not given does not matter.
  Collective collective = Collective::kRefused;
  std::optional<uint64_t> ranks{};
  std::optional<uint64_t> cores{};
  std::optional<uint64_t> hosts{};      // But without this, it is for one host.
  std::optional<uint64_t> min_bytes{};  // In the larger buffer.
  std::optional<uint64_t> max_bytes{};
  std::optional<bool> widens{};  // Partial results are wider than elements.

  // Names of algorithms, the best first.
  std::vector<std::string> prefer{};

  bool operator==(const TuningRule&) const = default;
};

// Whether all ranks know a size by which a rule could choose.
[[nodiscard]] constexpr bool has_agreed_size(Collective collective) {
  return collective != Collective::kBarrier && (!is_uneven(collective) || is_reduction(collective));
}

struct Tuning {
  std::string path{};
  std::string about{};  // For people.
  std::vector<TuningRule> rules{};
  uint64_t checksum = 0;  // Of the rules, however the file spells them.
};

}  // namespace rf
