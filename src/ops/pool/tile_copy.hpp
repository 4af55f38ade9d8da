// Moves a box of elements between a tensor and a tile.
#pragma once

#include <array>

#include "kernels/pool/tile_routines.hpp"
#include "ops/pool/tiling.hpp"

namespace rf::ops::pool {

// Outermost first.
using Box = std::array<kernels::CopyAxis, kTileDims>;

void copy_box(kernels::Transfer* transfer, const kernels::KeyRule& rule, int64_t width,
              const Box& box, const std::byte* from, std::byte* to);

}  // namespace rf::ops::pool
