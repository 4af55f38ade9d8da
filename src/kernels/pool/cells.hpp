// Work on a tile's cells (see tile_routines.hpp) that is the same for every instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rf::kernels {

// Gives cells of 8 or 16 bytes the i64 positions that DetachPositions took from them. One that was
// the lowest cell becomes so again, whatever its key.
void restore_positions(const std::byte* positions, int64_t count, int64_t cell_bytes,
                       std::byte* cells);

}  // namespace rf::kernels
