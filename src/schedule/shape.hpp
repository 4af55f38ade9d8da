// What the engine takes for granted about a schedule.
#pragma once

#include "schedule/schedule.hpp"

namespace rf::schedule {

// Throws a flaw unless all indices are in range, and each step is one that the engine knows.
void check_shape(const Schedule& schedule, int rank, int size);

}  // namespace rf::schedule
