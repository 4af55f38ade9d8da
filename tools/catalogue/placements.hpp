// Placements of ranks on hosts, made up without a job.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/placement.hpp"

namespace rf::catalogue_tool {

using SharedPlacement = std::shared_ptr<const Placement>;

// Each host takes the next so many ranks, and the last takes what is left.
[[nodiscard]] SharedPlacement place_in_blocks(int ranks, int per_host);
[[nodiscard]] SharedPlacement place_round_robin(int ranks, int hosts);

// Whether the text is a count of hosts, which leaves the number of ranks open.
[[nodiscard]] bool is_host_count(std::string_view text);

// "3+5" gives each host's ranks, "16x8" is 16 hosts of 8, and "4" deals the ranks round-robin, by
// default one to each. Throws if the text is none of these, or does not fit the ranks.
[[nodiscard]] SharedPlacement parse_placement(std::string_view text, std::optional<int> ranks);

// Such as "3+5", or each rank's host where they are interleaved. A long one is cut short.
[[nodiscard]] std::string describe_placement(const Placement& placement);

// Aligned, uneven, interleaved and scattered ones, all with several hosts.
[[nodiscard]] std::vector<SharedPlacement> awkward_placements(int ranks);

}  // namespace rf::catalogue_tool
