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

// The flaw, headed by the call.
[[nodiscard]] std::optional<std::string> disprove(const algorithms::Entry& entry, const Call& call);

}  // namespace rf::catalogue_tool
