// How far ahead the row kernels prefetch.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace rf::kernels {

// Enough rows to keep every miss buffer of a core busy.
constexpr int64_t rows_ahead(int64_t row_bytes) {
  constexpr int64_t kBytesAhead = 2048;
  return std::clamp<int64_t>(kBytesAhead / row_bytes, 1, 24);
}

// A core reads memory half as fast again in four places at once as in one. So rows that are all
// read in order come in groups, and the next group is fetched a row from each quarter at a time.
// Gives a power of two, or 0 if groups do not suit such rows.
constexpr int64_t rows_in_group(int64_t row_bytes) {
  constexpr uint64_t kGroupBytes = 64 * 1024;
  return row_bytes < 128 || row_bytes > 4096 ? 0 : std::bit_floor(kGroupBytes / row_bytes);
}

constexpr int64_t row_of_next_group(int64_t row, int64_t group) {
  const int64_t within = row & (group - 1);
  return row - within + group + ((within & 3) * (group / 4)) + (within >> 2);
}

}  // namespace rf::kernels
