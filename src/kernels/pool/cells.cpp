#include "kernels/pool/cells.hpp"

#include <cstring>
#include <limits>

namespace rf::kernels {
namespace {

template <typename Half>
void restore(const std::byte* positions, int64_t count, std::byte* cells) {
  for (int64_t i = 0; i < count; ++i, cells += 2 * sizeof(Half)) {
    int64_t position = 0;
    Half key = 0;
    std::memcpy(&position, positions + (i * sizeof position), sizeof position);
    std::memcpy(&key, cells + sizeof key, sizeof key);
    const auto inverted = static_cast<Half>(~position);
    key = inverted == 0 ? std::numeric_limits<Half>::min() : key;
    std::memcpy(cells, &inverted, sizeof inverted);
    std::memcpy(cells + sizeof key, &key, sizeof key);
  }
}

}  // namespace

void restore_positions(const std::byte* positions, int64_t count, int64_t cell_bytes,
                       std::byte* cells) {
  // Cells of 16 bytes are compared without sign.
  (cell_bytes == sizeof(int64_t) ? restore<int32_t> : restore<uint64_t>)(positions, count, cells);
}

}  // namespace rf::kernels
