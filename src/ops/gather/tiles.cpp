#include "ops/gather/tiles.hpp"

#include <algorithm>

#include "kernels/gather/gather_kernels.hpp"

namespace rf::ops::gather {
namespace {

// The positions of a tile, and the list of those that are outside, must fit in scratch.
constexpr int64_t kMostPositions = kFixedScratchBytes / 32;

}  // namespace

int threads_for(const Cells& cells, const Planner& planner) {
  // Resolving and moving a cell takes about as long as copying this many bytes.
  constexpr int64_t kBytesPerCell = 16;
  const int64_t count = std::min(cells.count, int64_t{1} << 56);  // Against overflow.
  return planner.threads_for(count * ((2 * cells.bytes) + kBytesPerCell));
}

TileShape usual_tile_shape(const Cells& cells, const Planner& planner) {
  const Machine& machine = planner.machine();
  const auto first_level = static_cast<int64_t>(machine.caches.first_level);
  const auto second_level = static_cast<int64_t>(machine.caches.second_level);
  // Fetching ahead starts anew in each tile, so one of long rows takes up to a whole task.
  const int64_t task_bytes =
      cells.count * cells.bytes / (threads_for(cells, planner) * kTasksPerThread);
  const int64_t most_bytes =
      std::max({task_bytes, machine.bytes_per_thread / 2, kernels::kWidestNarrowCell});
  const int64_t bytes = std::min(cells.bytes, most_bytes);
  // 32-bit positions take a quarter of the nearest cache.
  const int64_t most_cells =
      std::clamp<int64_t>(std::min(first_level / 16, most_bytes / bytes), 1, kMostPositions);
  int64_t count = most_cells;
  bool downwards = false;
  if (cells.crosswise) {
    // The cache lines that one line of the tile grazes must still be there for the next. Far apart,
    // they may all fall into a few sets, so take only what fills a line of out and pays for a tile.
    const int64_t step =
        cells.distance_in_x(cells.inner) + std::abs(cells.inner.index) + std::abs(cells.inner.data);
    const int64_t fewest =
        std::max({kLine / bytes, kernels::kCellsPerSweepStep, most_cells / 4 / cells.lines.size});
    count = step > 4 * kLine ? fewest : first_level / (2 * kLine);
    count = std::clamp<int64_t>(count, 1, most_cells);
  } else if (cells.lines.index == 0 && cells.lines.size > 1 && bytes <= kernels::kWidestElement) {
    // Positions that many lines share are worth keeping, in an eighth of the second level.
    const int64_t shared = std::clamp<int64_t>(second_level / 32, 1, kMostPositions);
    // Going down reads each line's table again for each column of tiles.
    downwards = cells.inner.size <= shared || cells.line_footprint() <= shared * bytes;
    if (downwards) count = shared;
  }
  count = std::min(count, cells.inner.size);
  return {bytes, count, std::clamp<int64_t>(most_cells / count, 1, cells.lines.size), downwards};
}

Tiles::Tiles(const Cells& cells, const TileShape& shape)
    : cells_(cells),
      shape_(shape),
      pieces_(cells.bytes / shape.bytes),
      width_(divide_up(cells.inner.size, shape.count)),
      height_(divide_up(cells.lines.size, shape.lines)),
      size_(pieces_ * width_ * height_) {
  for (const Loop& loop : cells.outer) size_ *= loop.size;
}

Tile Tiles::operator[](int64_t number) const {
  const auto next_digit = [&](int64_t base) -> int64_t {
    if (base == 1 || number == 0) return 0;
    const int64_t digit = number % base;
    number /= base;
    return digit;
  };
  Tile tile;
  const auto move = [&](const Loop& loop, int64_t steps) {
    tile.table += steps * loop.table;
    tile.index += steps * loop.index;
    tile.out += steps * loop.data;
  };
  const int64_t piece = next_digit(pieces_);
  tile.table = tile.out = piece * shape_.bytes;
  tile.bytes = piece + 1 == pieces_ ? cells_.bytes - tile.out : shape_.bytes;

  int64_t first_line = 0;
  if (shape_.downwards) first_line = next_digit(height_) * shape_.lines;
  tile.first_cell = next_digit(width_) * shape_.count;
  if (!shape_.downwards) first_line = next_digit(height_) * shape_.lines;
  tile.count = std::min(shape_.count, cells_.inner.size - tile.first_cell);
  tile.lines = std::min(shape_.lines, cells_.lines.size - first_line);
  move(cells_.inner, tile.first_cell);
  move(cells_.lines, first_line);
  for (size_t dim = cells_.outer.size(); dim-- > 0;) {
    move(cells_.outer[dim], next_digit(cells_.outer[dim].size));
  }
  return tile;
}

}  // namespace rf::ops::gather
