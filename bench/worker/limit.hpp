// What the machine needs for the least that a collective must do.
#pragma once

#include <cstddef>

#include "bench/fence.hpp"
#include "bench/measure.hpp"

namespace rf::bench {

// Seconds for every rank to hear from every other, through one counter that they share.
[[nodiscard]] double time_hand_off(Fence& fence);

// Seconds for all ranks, side by side, to copy that many freshly written bytes once each.
[[nodiscard]] double time_copy(Fence& fence, size_t bytes, const Budget& budget);

}  // namespace rf::bench
