// From the arguments of a call to what a communicator would plan with.
#pragma once

#include "base/settings.hpp"
#include "catalogue/call.hpp"
#include "comm/topology.hpp"

namespace rf::catalogue_tool {

using comm::make_topology;

// Such as "4 ranks on 1 core", or "8 ranks on 8 cores of 2 hosts".
[[nodiscard]] std::string describe_topology(const algorithms::Topology& topology);

// count is that of one block. op is defined on dtype, or 0 if the collective folds nothing.
[[nodiscard]] Call make_call(Collective collective, size_t count, rf_dtype dtype, rf_op op,
                             const algorithms::Topology& topology);

// Throws an error that lists the valid names.
[[nodiscard]] Collective parse_collective(std::string_view name);

// In the order of the catalogue.
[[nodiscard]] std::vector<const algorithms::Entry*> entries_for(Collective collective);

}  // namespace rf::catalogue_tool
