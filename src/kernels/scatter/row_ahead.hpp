// How far ahead the row kernels prefetch.
#pragma once

#include <algorithm>
#include <cstdint>

namespace rf::kernels {

// Enough rows to keep every miss buffer of a core busy.
constexpr int64_t rows_ahead(int64_t row_bytes) {
  constexpr int64_t kBytesAhead = 2048;
  return std::clamp<int64_t>(kBytesAhead / row_bytes, 1, 24);
}

}  // namespace rf::kernels
