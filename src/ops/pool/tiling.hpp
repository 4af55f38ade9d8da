// How a pooling problem is cut into tiles that fit in a cache.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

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

// A long window is the union of several short ones, those of outputs that lie a period apart. So
// tiles a period apart are links of a chain: each is pooled with the short window, and its outputs
// are the maxima over it and the links that follow. The tiling's axis has the short window, and the
// outputs of one period.
struct Chains {
  size_t axis;
  int64_t period;   // In outputs.
  int64_t links;    // In a window.
  int64_t outputs;  // Along the whole axis.
};

// Pooling a tile takes this many buffers of tile_bytes.
inline constexpr int64_t kTileBuffers = 3;

struct Tiling {
  // In a tile's order. Those of planes have a window of 1.
  std::array<TileAxis, kTileDims> axes;
  size_t line_axis;   // The outermost axis in a line.
  size_t width_axis;  // The innermost spatial axis.
  int64_t cell_bytes;
  int64_t tile_bytes;  // The most that a tile takes at any step.
  int64_t tasks;       // Tiles, or blocks of a chain.
  std::optional<Chains> chains;

  // A chain has one more, for its running maximum.
  [[nodiscard]] int64_t buffers() const { return kTileBuffers + (chains ? 1 : 0); }
  // A line that is pooled holds its padding. Elsewhere windows are clipped.
  [[nodiscard]] bool pools_lines() const { return line_axis == width_axis; }
  [[nodiscard]] bool has_pieces() const;
};

[[nodiscard]] Tiling choose_tiling(const PoolProblem& problem, LineOf line, int64_t cell_bytes,
                                   int threads, const CacheSizes& caches);

}  // namespace rf::ops::pool
