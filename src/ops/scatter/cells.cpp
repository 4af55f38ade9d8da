// Runs a CellTiling: block by block, indices become positions and cells take their updates, while
// the next block is prefetched.
#include <array>
#include <cstdlib>

#include "ops/scatter/cell_tiling.hpp"
#include "ops/scatter/guarded_work.hpp"
#include "ops/scatter/owners.hpp"

namespace rf::ops::scatter {
namespace {

// The cells of a unit, in the table or in a copy. Strides are in bytes.
struct Region {
  std::byte* cells;
  int64_t line_stride;
  int64_t axis_stride;
};

class Cells final : public GuardedWork {
 public:
  Cells(const ScatterProblem& problem, const CellTiling& tiling, uint8_t offset_bits,
        Planner& planner)
      : GuardedWork(problem, planner, offset_bits),
        shape_(loops()),
        tiling_(tiling),
        tiles_(ceil_div(shape_.line.size, tiling.lines)),
        widens_(operation_of(problem).widens()) {
    const kernels::Operation operation{widens_ ? RF_F32 : problem.dtype, problem.reduction};
    update_ = planner.kernel(kernels::kUpdateCells, operation.traits(offset_bits));
    if (tiling.owners > 1) select_ = planner.kernel(kernels::kSelectRange, {});
    if (tiling.copy_width != 0) {
      const kernels::KernelTraits traits{.dtype =
                                             static_cast<uint8_t>(widens_ ? problem.dtype : 0)};
      load_ = planner.kernel(kernels::kLoadTile, traits);
      store_ = planner.kernel(kernels::kStoreTile, traits);
    }
    planner.needs.threads = tiling.threads;
    planner.needs.worker_bytes =
        tiling.lines * ceil_div(axis().size, tiling.owners) * tiling.copy_width;
  }

 private:
  bool apply(const Operands& operands, const Team& team) const override {
    Owners owners(tiling_.owners, axis().size);
    if (load_ == nullptr) {
      owners.balance(reader(), operands.indices, shape_.step, axis().stride * width());
    }
    const int64_t units = volume(shape_.batch) * tiles_ * tiling_.owners;
    return all_units(team, tiling_.threads, units, [&](int64_t unit, int worker) {
      const Range range = owners.range(unit % tiling_.owners);
      if (range.size() == 0) return true;
      const int64_t tile = unit / tiling_.owners;
      const int64_t first = tile % tiles_ * tiling_.lines;
      const int64_t lines = std::min(tiling_.lines, shape_.line.size - first);
      const Offsets start = Offsets().after(shape_.batch, tile / tiles_).after(shape_.line, first);
      const Region table{operands.table + ((start.table + (range.begin * axis().stride)) * width()),
                         shape_.line.table * width(), axis().stride * width()};
      if (load_ == nullptr) return update(operands, start, lines, range, table);
      return update_copy(operands, start, lines, range, table, team.worker_scratch(worker));
    });
  }

  bool update_copy(const Operands& operands, Offsets start, int64_t lines, Range range,
                   const Region& table, std::byte* scratch) const {
    const int64_t cell = tiling_.copy_width;
    const bool by_position =
        !widens_ || (lines > 1 && std::abs(table.line_stride) < std::abs(table.axis_stride));
    const kernels::Tile tile = by_position ? kernels::Tile{range.size(), lines, table.axis_stride,
                                                           table.line_stride, lines * cell}
                                           : kernels::Tile{lines, range.size(), table.line_stride,
                                                           table.axis_stride, range.size() * cell};
    const Region copy = by_position ? Region{scratch, cell, tile.copy_stride}
                                    : Region{scratch, tile.copy_stride, cell};
    load_(tile, table.cells, scratch);
    if (!update(operands, start, lines, range, copy)) return false;
    store_(tile, scratch, table.cells);
    return true;
  }

  // In the blocks that are walked here, table offsets are in bytes from region.cells.
  bool update(const Operands& operands, Offsets start, int64_t lines, Range range,
              const Region& region) const {
    const Loop line{lines, region.line_stride, shape_.line.index, shape_.line.data};
    start.table = 0;
    const Block whole =
        shape_.across ? Block{start, shape_.step, line} : Block{start, line, shape_.step};
    const bool selects = range.size() != axis().size;
    Selection own;
    std::array<int64_t, kLargestBlock> positions;
    std::array<float, kLargestBlock> wide;
    return for_each_block(shape_.outer_steps, whole, capacity(), [&](const Block& block) {
      void* all = selects ? static_cast<void*>(own.all.data()) : positions.data();
      if (!reader().read(operands.indices, block, all)) return false;
      kernels::CellBlock cells{region.cells + block.at.table,
                               region.axis_stride,
                               operands.values + (block.at.data * width()),
                               all,
                               nullptr,
                               {block.outer.size, block.outer.table, block.outer.data * width()},
                               {block.inner.size, block.inner.table, block.inner.data * width()},
                               streams(operands, whole, block, region)};
      if (widens_) widen_values(cells, wide.data());
      if (selects) {
        own.select(select_, block, range);
        cells.positions = own.positions.data();
        cells.picks = own.picks.data();
        cells.inner.count = own.count;
      }
      update_(cells);
      return true;
    });
  }

  void widen_values(kernels::CellBlock& cells, float* wide) const {
    const int64_t stride = cells.inner.count * int64_t{sizeof(float)};
    const bool one_run = cells.outer.values == cells.inner.count * cells.inner.values;
    load_({one_run ? 1 : cells.outer.count, (one_run ? cells.outer.count : 1) * cells.inner.count,
           cells.outer.values, cells.inner.values, stride},
          cells.values, reinterpret_cast<std::byte*>(wide));
    cells.values = reinterpret_cast<std::byte*>(wide);
    cells.outer.values = stride;
    cells.inner.values = sizeof(float);
  }

  // The next block's indices and values, and the next lines if most of their cells will be needed.
  [[nodiscard]] std::array<kernels::Stream, 3> streams(const Operands& operands, const Block& whole,
                                                       const Block& block,
                                                       const Region& region) const {
    const Offsets next = whole.inner.size <= capacity()
                             ? block.at.after(block.outer, block.outer.size)
                             : block.at.after(block.inner, capacity());
    const auto stream = [&](const std::byte* start, int64_t Loop::* stride, int64_t bytes) {
      return kernels::Stream{start, block.outer.*stride * bytes, block.inner.*stride * bytes};
    };
    kernels::Stream lines{region.cells, 0, 0};
    if (load_ == nullptr && !shape_.across && whole.outer.size > 1) {
      const int64_t pace = ceil_div(axis().size * region.axis_stride, whole.inner.size);
      if (pace > 0 && pace <= int64_t{kLineBytes} / 4) {
        lines = {region.cells + block.at.table + (block.outer.size * block.outer.table) +
                     (block.first * pace),
                 block.outer.table, pace};
      }
    }
    return {
        stream(operands.indices + (next.index * reader().width()), &Loop::index, reader().width()),
        stream(operands.values + (next.data * width()), &Loop::data, width()), lines};
  }

  CellShape shape_;
  CellTiling tiling_;
  int64_t tiles_;
  bool widens_;
  kernels::UpdateCells* update_ = nullptr;
  kernels::SelectRange* select_ = nullptr;
  kernels::MoveTile* load_ = nullptr;
  kernels::MoveTile* store_ = nullptr;
};

}  // namespace

CellShape::CellShape(const Loops& loops) {
  const LinesAndSteps split(loops);
  batch = split.lines;
  outer_steps = split.steps;
  step = take_last(outer_steps);
  if (batch.empty()) return;
  // Index strides play no part, since a guard may change them.
  const auto distance = [](const Loop& loop) {
    return std::abs(loop.data != 0 ? loop.data : loop.table);
  };
  line = take(batch, std::ranges::min_element(batch, {}, distance) - batch.begin());
  across = step.size == 1 || distance(line) < std::abs(step.data) ||
           (step.data == 0 && line.data == 0 && std::abs(line.table) == 1);
}

std::unique_ptr<Work> plan_cells(const ScatterProblem& problem, const CellTiling& tiling,
                                 Planner& planner) {
  return std::make_unique<Cells>(problem, tiling, planner.offset_bits(Axis(problem).size), planner);
}

}  // namespace rf::ops::scatter
