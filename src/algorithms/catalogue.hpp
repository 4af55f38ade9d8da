// The list of all algorithms.
#pragma once

#include "algorithms/algorithm.hpp"

namespace rf::algorithms {

// Every collective has a canonical entry that serves all its problems.
[[nodiscard]] std::span<const Entry> catalogue();

// entry can serve problem. Reuses the memory of schedule.
void make_schedule(const Entry& entry, const Problem& problem, const Blocks& blocks, int rank,
                   schedule::Schedule& schedule);

}  // namespace rf::algorithms
