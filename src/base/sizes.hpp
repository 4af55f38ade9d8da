// Size arithmetic.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rf {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

inline constexpr size_t kLineBytes = 64;
// Processors fetch lines in adjacent pairs, so data with different writers stays this far apart.
inline constexpr size_t kApartBytes = 128;
inline constexpr size_t kPageBytes = 4 * kKiB;

// A vector of these is a buffer that starts on a cache line.
struct alignas(kLineBytes) CacheLine {
  std::array<std::byte, kLineBytes> bytes;
};

[[nodiscard]] constexpr size_t divide_up(size_t value, size_t unit) {
  return (value + unit - 1) / unit;
}
// The same, for tensor sizes, which are signed.
[[nodiscard]] constexpr int64_t ceil_div(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit;
}
[[nodiscard]] constexpr size_t round_up(size_t value, size_t unit) {
  return divide_up(value, unit) * unit;
}
[[nodiscard]] constexpr size_t round_down(size_t value, size_t unit) { return value / unit * unit; }

}  // namespace rf
