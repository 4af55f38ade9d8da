// Each column of out draws on its own column of x, as in gather_elements along an outer axis, or
// in a gather of rows from a transposed table. In row-major order, every element would cost a cache
// line. So a strip of columns is packed into scratch, where even a power-of-two stride cannot make
// its rows evict each other, and all lines are gathered from there before the next strip.
#include <algorithm>

#include "ops/gather/kernel_choice.hpp"
#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

using kernels::GatherBlock;

// The rest of scratch is for positions.
constexpr int64_t kMostPackedBytes = kFixedScratchBytes / 8 * 7;
constexpr int64_t kMostPositions = kFixedScratchBytes / 256;

bool picks_rows(const Loop& loop) { return loop.table == 0 && loop.index != 0; }

// With lines that differ only in their indices, if there are any.
Cells with_picking_lines(Cells cells) {
  for (Loop& loop : cells.outer) {
    if (picks_rows(loop) && (!picks_rows(cells.lines) || loop.size > cells.lines.size)) {
      std::swap(loop, cells.lines);
    }
  }
  return cells;
}

TileShape strip_shape(const Cells& cells, const Machine& machine) {
  // Indices and output come in runs of a strip's width, and memory is slow for short runs.
  const int64_t shortest_run = std::min<int64_t>(4 * kLine, machine.caches.first_level / 16);
  const int64_t cached = machine.caches.second_level / 2 / cells.rule.bound;
  int64_t row_bytes = std::min(std::max(cached, shortest_run), kMostPackedBytes / cells.rule.bound);
  if (row_bytes > kLine) row_bytes = round_down(row_bytes, kLine);
  const int64_t positions = std::clamp<int64_t>(machine.caches.first_level / 16, 1, kMostPositions);
  const int64_t count =
      std::clamp<int64_t>(row_bytes / cells.bytes, 1, std::min(cells.inner.size, positions));
  return {cells.bytes, count, std::min(positions / count, cells.lines.size), true};
}

// The cells as they are once a strip is packed.
Cells packed_cells(Cells cells, const TileShape& shape) {
  cells.inner.size = shape.count;
  cells.inner.table = cells.bytes;
  cells.axis_stride = shape.count * cells.bytes;
  return cells;
}

bool copies_rows(const Cells& cells) {
  return cells.inner.index == 0 && cells.inner.data == cells.bytes;
}

kernels::Gather* strip_kernel(const Cells& packed, Planner& planner) {
  return copies_rows(packed) ? row_kernel(packed, planner) : vector_kernel(packed, planner);
}

class ColumnTiles final : public TiledGather {
 public:
  ColumnTiles(const Cells& cells, const TileShape& shape, Planner& planner)
      : TiledGather(cells, shape, {strip_kernel(packed_cells(cells, shape), planner)}, planner),
        pack_(cells.inner.table == cells.bytes ? row_kernel(cells, planner)
                                               : cell_kernel(cells, planner)) {
    Needs& needs = planner.needs;
    needs.worker_bytes =
        round_up(needs.worker_bytes, kLineBytes) + (cells.rule.bound * shape.count * cells.bytes);
    // A strip is packed again for each task that has a part of it.
    const int64_t strips = tiles_.size() / tiles_.height();
    if (needs.threads > 1) tasks_ = strips >= 4 * needs.threads ? strips : needs.threads;
  }

 private:
  void move(const GatherBlock& block, kernels::Gather* kernel,
            Workspace& workspace) const override {
    const int64_t row_bytes = block.count * block.cell_bytes;
    if (workspace.held_table != block.table || workspace.held_count != block.count) {
      pack(block, workspace.scratch);
      workspace.held_table = block.table;
      workspace.held_count = block.count;
    }
    GatherBlock packed = block;
    packed.table = workspace.scratch;
    packed.axis_stride = row_bytes;
    packed.cell.table = block.cell_bytes;
    if (copies_rows(tiles_.cells())) {
      packed.cell_bytes = row_bytes;
      packed.count = block.lines;
      packed.cell = block.line;
      packed.lines = 1;
    }
    kernel(packed);
  }

  // As a gather in which every position is 0.
  void pack(const GatherBlock& block, std::byte* strip) const {
    static constexpr int64_t kZero = 0;
    const int64_t row_bytes = block.count * block.cell_bytes;
    GatherBlock copy{.table = block.table,
                     .positions = &kZero,
                     .out = strip,
                     .cell_bytes = block.cell_bytes,
                     .axis_stride = 0,
                     .bound = 1,
                     .count = block.bound,
                     .lines = block.count,
                     .cell = {block.axis_stride, 0, row_bytes},
                     .line = {block.cell.table, 0, block.cell_bytes}};
    if (block.cell.table == block.cell_bytes) {
      copy.cell_bytes = row_bytes;
      copy.lines = 1;
      copy.ahead = divide_up(kernels::kRowLookAhead, std::max(row_bytes, kLine));
      pack_(copy);
      return;
    }
    // A transposition, in bands whose rows stay in the nearest cache.
    constexpr int64_t kBandRows = 64;
    for (int64_t row = 0; row < block.bound; row += kBandRows) {
      copy.table = block.table + (row * block.axis_stride);
      copy.out = strip + (row * row_bytes);
      copy.count = std::min(kBandRows, block.bound - row);
      pack_(copy);
    }
  }

  kernels::Gather* pack_;
};

bool serves(const Cells& cells, const Planner& /*planner*/) {
  return cells.bytes <= kernels::kWidestElement && cells.inner.table != 0 &&
         cells.rule.bound <= kMostPackedBytes / kLine &&
         (picks_rows(cells.lines) || std::ranges::any_of(cells.outer, picks_rows));
}

// Neighbours in a line lie far apart in x, and enough lines follow to pay for packing.
bool suits(const Cells& cells, const Planner& planner) {
  if (static_cast<size_t>(cells.axis_span()) < planner.machine().caches.first_level / 8)
    return false;
  constexpr int64_t kRowsPackedPerLine = 4;
  const bool is_transposed = copies_rows(cells) && std::abs(cells.inner.table) >= kLine &&
                             std::abs(cells.inner.table) > std::abs(cells.axis_stride);
  return (cells.inner.index != 0 || is_transposed) &&
         with_picking_lines(cells).lines.size >= cells.rule.bound / kRowsPackedPerLine;
}

std::unique_ptr<Work> plan(const Cells& given, Planner& planner) {
  const Cells cells = with_picking_lines(given);
  return std::make_unique<ColumnTiles>(cells, strip_shape(cells, planner.machine()), planner);
}

}  // namespace

const CellVariant kColumnTiles{serves, suits, plan};

}  // namespace rf::ops::gather
