// How a pooling problem is cut into tiles that fit in a cache.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/planner.hpp"
#include "ops/problems.hpp"

namespace rf::ops::pool {

// What a tile's vectors run along. That is its line, which is padded to a multiple of kLineBytes.
enum class LineOf : uint8_t {
  kChannels,  // [batch][depth][height][width][line]
  kColumns,   // [batch][channel][depth][height][line]
  kPixels,    // [batch][depth][height][line], where a line has all channels of each column
};

inline constexpr size_t kTileDims = 5;
inline constexpr size_t kInnermost = kTileDims - 1;
using TileSizes = std::array<int64_t, kTileDims>;

struct TileAxis : PooledAxis {
  int64_t position_stride = 0;  // Within a plane.
  int64_t tile = 1;             // Outputs in a tile.
  // Taps that are pooled at once. A window too large for any tile is taken in such pieces.
  int64_t piece = 1;

  // The inputs from the first tap to the last, padding included.
  [[nodiscard]] int64_t reach(int64_t outputs, int64_t taps) const {
    return ((outputs - 1) * step) + ((taps - 1) * dilation) + 1;
  }
};

struct Tiling {
  // In a tile's order. Those of planes have a window of 1.
  std::array<TileAxis, kTileDims> axes;
  size_t line_axis;   // The outermost axis in a line.
  size_t width_axis;  // The innermost spatial axis.
  int64_t cell_bytes;
  int64_t tile_bytes;  // The most that a tile takes at any step.
  int64_t tiles;

  // A line that is pooled holds its padding. Elsewhere windows are clipped.
  [[nodiscard]] bool pools_lines() const { return line_axis == width_axis; }
  [[nodiscard]] bool has_pieces() const;
};

// A worker needs this many buffers of tile_bytes.
inline constexpr int64_t kTileBuffers = 3;

[[nodiscard]] Tiling choose_tiling(const PoolProblem& problem, LineOf line, int64_t cell_bytes,
                                   int threads, const CacheSizes& caches);

}  // namespace rf::ops::pool
