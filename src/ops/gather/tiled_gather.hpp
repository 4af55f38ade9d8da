// What all variants but the empty one do: threads take runs of tiles, resolve each tile's indices
// into scratch, and hand it to a kernel, which meanwhile fetches what the next tile needs.
#pragma once

#include "kernels/gather/gather_kernels.hpp"
#include "ops/gather/positions.hpp"
#include "ops/gather/tiles.hpp"
#include "ops/variant.hpp"

namespace rf::ops::gather {

// How a variant moves a tile.
struct Method {
  kernels::Gather* kernel;
  // Takes the kernel's place for a tile in which no cell has to be zeroed, unless it is null.
  kernels::Gather* streaming_kernel = nullptr;
  int64_t ahead = 0;
  // Whether to fetch the whole table of the next lines.
  bool sweeps_table = false;
};

class TiledGather : public Work {
 public:
  TiledGather(const Cells& cells, const TileShape& shape, const Method& method, Planner& planner);

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const final;

 protected:
  // What a thread has while it runs one task.
  struct Workspace {
    std::byte* scratch;  // What follows the positions.
    // What a variant has left there for the next tile.
    const std::byte* held_table = nullptr;
    int64_t held_count = 0;
  };

  virtual void move(const kernels::GatherBlock& block, kernels::Gather* kernel,
                    Workspace& workspace) const;

  const Tiles tiles_;
  const Resolver resolver_;
  int64_t tasks_ = 1;

 private:
  [[nodiscard]] bool run_tiles(const Buffers& buffers, int64_t begin, int64_t end,
                               std::byte* scratch) const;
  void aim_sweeps(const Buffers& buffers, const Tile& tile, const Tile& next,
                  kernels::GatherBlock& block) const;

  Method method_;
};

// A gather with the usual tiles.
[[nodiscard]] std::unique_ptr<Work> plan_tiles(const Cells& cells, const Method& method,
                                               Planner& planner);

}  // namespace rf::ops::gather
