// What the indices of a gather or scatter reach in its table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/call.hpp"

namespace rf::tensor_tool {

// The n for which an index in [0, n) is valid.
[[nodiscard]] int64_t axis_length(const ops::Call& call);

// The size of the cache lines that are reached at least once, if the table starts on a line.
// Indices must be in [-n, n), and below 2^31 if they have 32 bits.
[[nodiscard]] int64_t bytes_reached(const ops::Call& call, const std::byte* indices);

}  // namespace rf::tensor_tool
