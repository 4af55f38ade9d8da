#include "ops/gather/tiled_gather.hpp"

#include <algorithm>

namespace rf::ops::gather {
namespace {

int64_t sweep_steps(int64_t cells) { return divide_up(cells, kernels::kCellsPerSweepStep); }

// For lines of count adjacent items.
kernels::FetchSweep sweep_over(const std::byte* start, int64_t line_stride, int64_t count,
                               int64_t item_bytes) {
  const int64_t bytes = count * item_bytes;
  if (line_stride == bytes || line_stride == 0) {
    return {start, line_stride, std::min(count, kernels::kCellsPerSweepStep) * item_bytes};
  }
  // A line that stands alone may reach into one more cache line.
  const auto offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(start) % kLineBytes);
  const int64_t reach = bytes + (offset == 0 && line_stride % kLineBytes == 0 ? 0 : kLineBytes);
  return {start, line_stride, static_cast<int64_t>(divide_up(reach, sweep_steps(count)))};
}

}  // namespace

TiledGather::TiledGather(const Cells& cells, const TileShape& shape, const Method& method,
                         Planner& planner)
    : tiles_(cells, shape), resolver_(cells, shape, planner), method_(method) {
  const int64_t threads = std::min<int64_t>(threads_for(cells, planner), tiles_.size());
  if (threads > 1) tasks_ = std::min(tiles_.size(), threads * kTasksPerThread);
  planner.needs = {.threads = static_cast<int>(threads), .worker_bytes = resolver_.scratch_bytes()};
}

bool TiledGather::run(const Buffers& buffers, const Team& team) const {
  const auto start_of = [&](int64_t task) { return share_start(tiles_.size(), tasks_, task); };
  return team.all_of(tasks_, [&](int64_t task, int worker) {
    return run_tiles(buffers, start_of(task), start_of(task + 1), team.worker_scratch(worker));
  });
}

void TiledGather::move(const kernels::GatherBlock& block, kernels::Gather* kernel,
                       Workspace& /*workspace*/) const {
  kernel(block);
}

bool TiledGather::run_tiles(const Buffers& buffers, int64_t begin, int64_t end,
                            std::byte* scratch) const {
  const Cells& cells = tiles_.cells();
  Positions positions(resolver_, cells, scratch);
  Workspace workspace{scratch + round_up(resolver_.scratch_bytes(), kLineBytes)};
  Tile next = tiles_[begin];
  for (int64_t number = begin; number < end; ++number) {
    const Tile tile = next;
    if (!positions.load(buffers.indices, tile)) return false;
    kernels::GatherBlock block{.table = buffers.x + tile.table,
                               .positions = positions.data(),
                               .out = buffers.out + tile.out,
                               .cell_bytes = tile.bytes,
                               .axis_stride = cells.axis_stride,
                               .bound = cells.rule.bound,
                               .count = tile.count,
                               .lines = tile.lines,
                               .cell = {cells.inner.table, positions.cell_step(), cells.inner.data},
                               .line = {cells.lines.table, positions.line_step(), cells.lines.data},
                               .ahead = method_.ahead};
    if (number + 1 < end) {
      next = tiles_[number + 1];
      aim_sweeps(buffers, tile, next, block);
    }
    const bool streams = method_.streaming_kernel != nullptr && !positions.any_outside();
    move(block, streams ? method_.streaming_kernel : method_.kernel, workspace);
    if (positions.any_outside()) positions.zero_outside(block);
  }
  return true;
}

void TiledGather::aim_sweeps(const Buffers& buffers, const Tile& tile, const Tile& next,
                             kernels::GatherBlock& block) const {
  const Cells& cells = tiles_.cells();
  auto& [indices, out, table] = block.sweeps;
  if (cells.inner.index == cells.index_bytes && next.index != tile.index &&
      (cells.lines.index != 0 || tile.lines == 1)) {
    indices =
        sweep_over(buffers.indices + next.index, cells.lines.index, tile.count, cells.index_bytes);
  }
  // The processor finds a single run of stores by itself.
  if (cells.inner.data == cells.bytes && tile.lines > 1 &&
      cells.lines.data != tile.count * cells.bytes) {
    out = sweep_over(buffers.out + next.out, cells.lines.data, tile.count, cells.bytes);
  }
  if (method_.sweeps_table) {
    // Each tile of a line fetches its share.
    const int64_t step_bytes = divide_up(cells.axis_span(), sweep_steps(cells.inner.size));
    const int64_t lowest = std::min<int64_t>((cells.rule.bound - 1) * cells.axis_stride, 0);
    table = {block.table + (tile.lines * cells.lines.table) + lowest +
                 (sweep_steps(tile.first_cell) * step_bytes),
             cells.lines.table, step_bytes};
  }
}

std::unique_ptr<Work> plan_tiles(const Cells& cells, const Method& method, Planner& planner) {
  return std::make_unique<TiledGather>(cells, usual_tile_shape(cells, planner), method, planner);
}

}  // namespace rf::ops::gather
