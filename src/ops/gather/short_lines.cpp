// Each element has its own index, but the innermost loops are too short to run: a few picks from
// each of many rows, say. If the indices and out are dense across them, they are joined into one
// long line, and a list that is the same for every tile says where in x each cell starts.
#include <algorithm>
#include <optional>

#include "ops/gather/kernel_choice.hpp"
#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

using kernels::GatherBlock;
using kernels::kCellsPerSweepStep;

constexpr int64_t kMostCells = 2048;

struct Joined {
  Loops parts;  // Innermost first. The last is cut into tiles.
  Cells cells;  // inner stands for all parts but the last, which is lines.
  TileShape shape;
};

// Takes out the loop that goes on, in both the indices and out, where count cells end.
std::optional<Loop> take_next(Loops& loops, const Cells& cells, int64_t count) {
  Loop* next = std::ranges::find_if(loops, [&](const Loop& loop) {
    return loop.index == count * cells.index_bytes && loop.data == count * cells.bytes;
  });
  if (next == loops.end()) return std::nullopt;
  return take(loops, next);
}

std::optional<Joined> join(const Cells& given, const Planner& planner) {
  if (given.inner.index == 0 || given.lines.index == 0) return std::nullopt;
  const int64_t most_cells =
      std::clamp<int64_t>(planner.machine().caches.first_level / 32, 2, kMostCells);
  Joined joined{.parts = {}, .cells = given, .shape = {}};
  Cells& cells = joined.cells;
  // There is room, since both came from this list.
  cells.outer.push_back(given.lines);
  cells.outer.push_back(given.inner);
  int64_t count = 1;
  while (count <= most_cells / 2) {
    const std::optional<Loop> part = take_next(cells.outer, cells, count);
    if (!part) break;
    joined.parts.push_back(*part);
    cells.inner = {count, 0, cells.index_bytes, cells.bytes};
    cells.lines = *part;
    count *= part->size;
  }
  if (joined.parts.size() < 2) return std::nullopt;
  joined.shape = {cells.bytes, cells.inner.size,
                  std::min(most_cells / cells.inner.size, cells.lines.size), true};
  joined.parts.back().size = joined.shape.lines;
  return joined;
}

class ShortLines final : public TiledGather {
 public:
  ShortLines(const Joined& joined, Planner& planner)
      : TiledGather(joined.cells, joined.shape, {kernel_for(joined.cells, planner)}, planner),
        parts_(joined.parts) {
    planner.needs.worker_bytes = round_up(planner.needs.worker_bytes, kLineBytes) +
                                 (joined.shape.count * joined.shape.lines * sizeof(int32_t));
  }

 private:
  static kernels::Gather* kernel_for(const Cells& cells, Planner& planner) {
    return planner.kernel(kernels::kGatherListed, {.width = static_cast<uint8_t>(cells.bytes)});
  }

  void move(const GatherBlock& block, kernels::Gather* kernel,
            Workspace& workspace) const override {
    auto* starts = reinterpret_cast<int32_t*>(workspace.scratch);
    if (workspace.held_count == 0) workspace.held_count = list_starts(starts);
    GatherBlock line = block;
    line.starts = starts;
    line.count = block.count * block.lines;
    line.lines = 1;
    auto& [indices, out, table] = line.sweeps;
    if (indices.step_bytes != 0) {
      indices.step_bytes = kCellsPerSweepStep * tiles_.cells().index_bytes;
    }
    // If most of the next tile's table is wanted, fetch it all.
    if (block.line.table > 0 && block.line.table <= block.count * kLine) {
      table.start = block.table + (block.lines * block.line.table);
      table.step_bytes = divide_up(kCellsPerSweepStep * block.line.table, block.count);
    }
    kernel(line);
  }

  int64_t list_starts(int32_t* starts) const {
    starts[0] = 0;
    int64_t count = 1;
    for (const Loop& part : parts_) {
      for (int64_t i = count; i < count * part.size; ++i) {
        starts[i] = static_cast<int32_t>(starts[i - count] + part.table);
      }
      count *= part.size;
    }
    return count;
  }

  Loops parts_;
};

bool serves(const Cells& cells, const Planner& planner) {
  const std::optional<Joined> joined = join(cells, planner);
  if (!joined || !fills_lanes(joined->cells, planner)) return false;
  int64_t span = 0;
  for (const Loop& part : joined->parts) span += (part.size - 1) * std::abs(part.table);
  return planner.offset_bits(span) == 32;
}

// Columns of a wide table are better packed.
bool suits(const Cells& cells, const Planner& planner) {
  const Loop innermost = join(cells, planner)->parts[0];
  return innermost.size < 2 * kCellsPerSweepStep && cells.count >= kMostCells &&
         (innermost.table == 0 || std::abs(cells.axis_stride) <= 4 * kLine);
}

std::unique_ptr<Work> plan(const Cells& cells, Planner& planner) {
  return std::make_unique<ShortLines>(*join(cells, planner), planner);
}

}  // namespace

const CellVariant kShortLines{serves, suits, plan};

}  // namespace rf::ops::gather
