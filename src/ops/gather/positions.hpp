// The positions of one tile. Kernels never meet an index that is outside: it becomes position 0,
// and its cells are zeroed afterwards.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gather/gather_kernels.hpp"
#include "ops/gather/tiles.hpp"

namespace rf::ops::gather {

// How a plan turns indices into positions.
struct Resolver {
  Resolver(const Cells& cells, const TileShape& shape, Planner& planner);

  [[nodiscard]] size_t scratch_bytes() const;

  uint8_t bits;
  kernels::ResolveIndices* resolve;
  int64_t most_positions;
  bool skips;
};

class Positions {
 public:
  Positions(const Resolver& resolver, const Cells& cells, std::byte* scratch);

  // Does nothing if the last tile had the same indices. Returns false if one is an error.
  [[nodiscard]] bool load(const std::byte* indices, const Tile& tile);

  [[nodiscard]] const void* data() const { return scratch_; }
  [[nodiscard]] int64_t cell_step() const { return cells_.inner.index == 0 ? 0 : 1; }
  [[nodiscard]] int64_t line_step() const { return cells_.lines.index == 0 ? 0 : count_; }

  [[nodiscard]] bool any_outside() const { return outside_count_ != 0; }
  void zero_outside(const kernels::GatherBlock& block) const;

  // Of a position in the tile.
  struct Place {
    int32_t line;
    int32_t cell;
  };

 private:
  [[nodiscard]] bool resolve() const;
  template <typename Position>
  void list_outside();
  template <typename Bytes>
  void zero_cells(const kernels::GatherBlock& block, Bytes bytes) const;

  const Resolver& resolver_;
  const Cells& cells_;
  std::byte* scratch_;
  Place* outside_;
  int64_t outside_count_ = 0;
  // The indices that are loaded, less repeats.
  const std::byte* indices_ = nullptr;
  int64_t count_ = 0;
  int64_t lines_ = 0;
};

}  // namespace rf::ops::gather
