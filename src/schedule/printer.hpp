// Schedules as text.
#pragma once

#include <string>

#include "schedule/schedule.hpp"

namespace rf::schedule {

// Such as "fold 64 bytes: rank 0 | input+64 | ranks 2, 3 -> output+64 | ranks 0, 2, 3".
[[nodiscard]] std::string describe_step(const Schedule& schedule, const Step& step);

// A line about chunks, rounds and scratch, and then one for each step.
[[nodiscard]] std::string describe_schedule(const Schedule& schedule);

}  // namespace rf::schedule
