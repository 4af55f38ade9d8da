// Which of the instruction sets that were compiled in this processor runs. A target is one of the
// bits in HWY_TARGETS.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rf::kernels {

// Both throw if there is none.
[[nodiscard]] int64_t best_target();
[[nodiscard]] int64_t find_target(std::string_view name);

// Their names, the one in use first.
[[nodiscard]] std::vector<std::string> simd_targets();

}  // namespace rf::kernels
