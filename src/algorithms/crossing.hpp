// How much of its work crosses between hosts, for an algorithm that knows nothing of them.
#pragma once

#include "algorithms/cost.hpp"

namespace rf::algorithms {

// There are several hosts.
[[nodiscard]] Crossing estimate_crossing(const Placement& placement, const Work& work);

}  // namespace rf::algorithms
