// Runs the verifier on an entry of the catalogue, over calls that are made to be awkward for it.
#pragma once

#include <optional>

#include "catalogue/call.hpp"

namespace rf::catalogue_tool {

// One for each rank.
[[nodiscard]] std::vector<schedule::Schedule> make_schedules(const algorithms::Entry& entry,
                                                             const Call& call);

// Headed by the call.
[[nodiscard]] std::optional<std::string> find_flaw(const algorithms::Entry& entry,
                                                   const Call& call);

// Whether it serves only ranks on several hosts.
[[nodiscard]] bool is_hierarchy(const algorithms::Entry& entry);

// Only those that the entry can serve. Beyond 128 ranks there are fewer. They take turns at the
// placements, which have that many ranks; with none, they are on one host.
[[nodiscard]] std::vector<Call> awkward_calls(const algorithms::Entry& entry, int ranks,
                                              std::span<const SharedPlacement> placements = {});

struct Verdict {
  size_t proven_calls = 0;
  std::optional<std::string> flaw{};  // The first, headed by its call.
};

// On one host, or a hierarchy on awkward placements.
[[nodiscard]] Verdict prove(const algorithms::Entry& entry, std::span<const int> rank_counts);
// All the awkward calls on each placement.
[[nodiscard]] Verdict prove(const algorithms::Entry& entry,
                            std::span<const SharedPlacement> placements);

}  // namespace rf::catalogue_tool
