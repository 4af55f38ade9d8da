// Which collective, op, type, algorithm and protocol go together, found by asking the catalogue.
// The table is a product of two: an entry serves the ops and types that its order suits.
#pragma once

#include <string>
#include <vector>

namespace rf::catalogue_tool {

using Names = std::vector<std::string>;

struct EntryCoverage {
  std::string collective;
  std::string algorithm;
  std::string order;  // "canonical", "rotated", or "none" if it folds nothing.
  Names protocols;    // With which it serves all those ops and types.
};

// The types of an op, by the orders in which they may be folded.
struct OpCoverage {
  std::string op;
  Names any_order{};
  Names rotated_if_relaxed{};
  Names canonical_only{};
};

[[nodiscard]] std::vector<EntryCoverage> cover_entries();
[[nodiscard]] std::vector<OpCoverage> cover_ops();

// Both, as text.
[[nodiscard]] std::string describe_coverage();

}  // namespace rf::catalogue_tool
