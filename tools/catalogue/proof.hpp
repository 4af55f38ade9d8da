// Runs the verifier on an entry of the catalogue, over calls that are made to be awkward for it.
#pragma once

#include <optional>

#include "catalogue/call.hpp"

namespace rf::catalogue_tool {

// One for each rank.
[[nodiscard]] std::vector<schedule::Schedule> make_schedules(const algorithms::Entry& entry,
                                                             const Call& call);

// Only those that the entry can serve. Beyond 128 ranks there are fewer.
[[nodiscard]] std::vector<Call> awkward_calls(const algorithms::Entry& entry, int ranks);

struct Verdict {
  size_t proven_calls = 0;
  std::optional<std::string> flaw{};  // The first, headed by its call.
};

[[nodiscard]] Verdict prove(const algorithms::Entry& entry, std::span<const int> rank_counts);

}  // namespace rf::catalogue_tool
