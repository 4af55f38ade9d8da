// What is refused for its size. docs/hlo.md states the same.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rf::hlo {

inline constexpr size_t kMostTextBytes = size_t{1} << 31;
// Of brackets, and of regions and calls together.
inline constexpr int kMostNesting = 200;
// Once all calls are inlined.
inline constexpr size_t kMostOps = size_t{1} << 20;
inline constexpr size_t kMostDims = 32;
inline constexpr int64_t kMostTensorBytes = int64_t{1} << 36;
// Of an attribute's integers, so that sums of a few cannot overflow.
inline constexpr int64_t kLargestInteger = int64_t{1} << 40;
inline constexpr int kMostRanks = 1024;

}  // namespace rf::hlo
