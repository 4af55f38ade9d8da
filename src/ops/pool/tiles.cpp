// Pooling in tiles, for any window and any strides.
//
// Small windows are pooled whole, tile by tile. A tile would be mostly overlap under a large one,
// so one axis is taken in chains (see Chains), by the method of van Herk and Gil-Werman. A block
// has as many links as a window. A running maximum goes backwards through the block and is stored
// in the outputs. A second goes forwards through the next block and is merged into them. So each
// link is pooled twice, whatever the window, and no storage of the window's size is needed.
#include <algorithm>

#include "kernels/pool/tile_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/pool/methods.hpp"
#include "ops/pool/tile_pooler.hpp"

namespace rf::ops::pool {
namespace {

// Calls body(outputs, block, memory) for each tile of each block. Without chains there is one
// block.
template <typename Body>
void for_each_tile(const TilePooler& pooler, const Team& team, const Body& body) {
  const Tiling& tiling = pooler.tiling();
  TileSizes outputs;
  TileSizes tile;
  for (size_t a = 0; a < kTileDims; ++a) {
    outputs[a] = tiling.axes[a].output;
    tile[a] = tiling.axes[a].tile;
  }
  for_each_range(team, pooler.threads(), tiling.tasks, [&](int64_t begin, int64_t end, int worker) {
    Ranges part{};
    int64_t block = begin;
    for (size_t a = kTileDims; block != 0 && a-- > 0;) {
      part.first[a] = take_digit(block, ceil_div(outputs[a], tile[a])) * tile[a];
    }
    for (int64_t task = begin; task < end; ++task) {
      for (size_t a = 0; a < kTileDims; ++a) {
        part.count[a] = std::min(tile[a], outputs[a] - part.first[a]);
      }
      body(part, block, team.worker_scratch(worker));
      if (!advance(part.first, {}, outputs, tile)) ++block;
    }
  });
}

class Tiles final : public Work {
 public:
  Tiles(const PoolProblem& problem, const Tiling& tiling, Planner& planner)
      : pooler_(problem, tiling, planner) {}

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    for_each_tile(pooler_, team, [&](const Ranges& outputs, int64_t /*block*/, std::byte* memory) {
      const TilePooler::Frame frame = pooler_.frame_of(outputs.count);
      TilePooler::Scratch scratch = pooler_.scratch_in(memory);
      pooler_.pool(buffers.x, outputs, frame, scratch);
      pooler_.write(buffers, outputs, frame, scratch);
    });
    return true;
  }

 private:
  TilePooler pooler_;
};

class ChainedTiles final : public Work {
 public:
  ChainedTiles(const PoolProblem& problem, const Tiling& tiling, const Chains& chains,
               Planner& planner)
      : pooler_(problem, tiling, planner),
        chains_(chains),
        fill_(planner.kernel(kernels::kFillLowest,
                             {.width = static_cast<uint8_t>(tiling.cell_bytes)})),
        merge_(planner.kernel(kernels::kMergeStreams,
                              {.width = static_cast<uint8_t>(tiling.cell_bytes)})) {}

  [[nodiscard]] bool run(const Buffers& buffers, const Team& team) const override {
    for_each_tile(pooler_, team, [&](const Ranges& first_link, int64_t block, std::byte* memory) {
      pool_block(buffers, first_link, block, memory);
    });
    return true;
  }

 private:
  void pool_block(const Buffers& buffers, const Ranges& first_link, int64_t block,
                  std::byte* memory) const {
    const size_t a = chains_.axis;
    const TilePooler::Frame frame = pooler_.frame_of(first_link.count);
    const int64_t bytes = frame.cells * pooler_.tiling().cell_bytes;
    const TilePooler::Scratch scratch = pooler_.scratch_in(memory);
    std::byte* running = pooler_.after_scratch(memory);
    const auto tile_of = [&](int64_t link) {
      Ranges tile = first_link;
      tile.first[a] += link * chains_.period;
      return tile;
    };
    const auto outputs_of = [&](int64_t link) {
      Ranges outputs = tile_of(link);
      outputs.count[a] = std::min(outputs.count[a], chains_.outputs - outputs.first[a]);
      return outputs;
    };
    const auto take = [&](int64_t link) {
      TilePooler::Scratch moved = scratch;
      if (!pooler_.pool(buffers.x, tile_of(link), frame, moved)) return;
      merge_({running, moved.cells}, 2, running, bytes);
    };

    const int64_t begin = block * chains_.links;
    const int64_t next_block = begin + chains_.links;
    const int64_t end =
        std::min(next_block, ceil_div(chains_.outputs - first_link.first[a], chains_.period));
    if (begin >= end) return;

    fill_(running, 1, 0, bytes);
    // Links past the last output may be mostly padding, of any length.
    const TileAxis& axis = pooler_.tiling().axes[a];
    const int64_t link_inputs = chains_.period * axis.step;
    const int64_t first_inside =
        (axis.pad_before - axis.reach(chains_.period, axis.window)) / link_inputs;
    const int64_t last_inside = (axis.pad_before + axis.input) / link_inputs;
    for (int64_t link = std::min(next_block - 1, last_inside); link >= std::max(end, first_inside);
         --link) {
      take(link);
    }
    for (int64_t link = end - 1; link >= begin; --link) {
      take(link);
      merge_({running}, 1, scratch.cells, bytes);
      pooler_.write(buffers, outputs_of(link), frame, scratch);
    }

    fill_(running, 1, 0, bytes);
    for (int64_t link = begin + 1; link < end; ++link) {
      take(link + chains_.links - 1);
      const Ranges outputs = outputs_of(link);
      pooler_.read_back(buffers, outputs, frame, scratch);
      merge_({scratch.cells, running}, 2, scratch.cells, bytes);
      pooler_.write(buffers, outputs, frame, scratch);
    }
  }

  TilePooler pooler_;
  Chains chains_;
  kernels::FillLowest* fill_;
  kernels::MergeStreams* merge_;
};

int64_t cell_bytes_for(const PoolProblem& problem, const Planner& planner) {
  if (!problem.argmax) return problem.width;
  const int64_t bits =
      problem.width == kPositionBytes ? 64 : planner.offset_bits(plane_cells(problem));
  return 2 * bits / 8;
}

}  // namespace

std::unique_ptr<Work> plan_tiles(const PoolProblem& problem, LineOf line, Planner& planner) {
  const PoolProblem simple = simplified(problem);
  const Tiling tiling = choose_tiling(simple, line, cell_bytes_for(simple, planner),
                                      threads_for(simple, planner), planner.machine().caches);
  if (tiling.chains) return std::make_unique<ChainedTiles>(simple, tiling, *tiling.chains, planner);
  return std::make_unique<Tiles>(simple, tiling, planner);
}

}  // namespace rf::ops::pool
