// Cuts a gather's cells into numbered tiles. One tile is one call of a kernel.
#pragma once

#include <cstdint>

#include "ops/gather/cells.hpp"
#include "ops/planner.hpp"

namespace rf::ops::gather {

// Enough that threads finish close together.
inline constexpr int64_t kTasksPerThread = 16;

[[nodiscard]] int threads_for(const Cells& cells, const Planner& planner);

// The most that a tile takes.
struct TileShape {
  int64_t bytes;  // Of each cell. The last piece of a cell also takes what is left over.
  int64_t count;
  int64_t lines;
  // Whether the next tile lies below this one, and not beside it.
  bool downwards;
};

// Positions stay in the nearest cache, and are resolved once if all lines share them.
[[nodiscard]] TileShape usual_tile_shape(const Cells& cells, const Planner& planner);

struct Tile {
  // Where it starts in each tensor, in bytes.
  int64_t table = 0;
  int64_t index = 0;
  int64_t out = 0;
  int64_t first_cell = 0;  // Within its lines.
  int64_t bytes = 0;
  int64_t count = 0;
  int64_t lines = 0;
};

class Tiles {
 public:
  Tiles(const Cells& cells, const TileShape& shape);

  [[nodiscard]] const Cells& cells() const { return cells_; }
  [[nodiscard]] int64_t size() const { return size_; }
  // How many tiles lie below each other.
  [[nodiscard]] int64_t height() const { return height_; }
  [[nodiscard]] Tile operator[](int64_t number) const;

 private:
  Cells cells_;
  TileShape shape_;
  int64_t pieces_;
  int64_t width_;
  int64_t height_;
  int64_t size_;
};

}  // namespace rf::ops::gather
