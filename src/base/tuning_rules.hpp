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
  std::optional<uint64_t> min_bytes{};
  std::optional<uint64_t> max_bytes{};
  std::optional<bool> widens{};  // Partial results are wider than elements.

  // Names of algorithms, the best first.
  std::vector<std::string> prefer{};

  bool operator==(const TuningRule&) const = default;
};

struct Tuning {
  std::string path;
  std::vector<TuningRule> rules;
  uint64_t checksum;  // Of the rules, however the file spells them.
};

}  // namespace rf
