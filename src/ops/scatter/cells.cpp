// Runs a CellTiling: each unit is updated where it lies, or in a copy that is then written back.
#include <atomic>
#include <cstdlib>

#include "ops/scatter/cell_tiling.hpp"
#include "ops/scatter/cell_work.hpp"
#include "ops/scatter/owners.hpp"

namespace rf::ops::scatter {
namespace {

class TiledCells final : public CellWork {
 public:
  TiledCells(const ScatterProblem& problem, const CellTiling& tiling, Planner& planner)
      : CellWork(problem, planner,
                 tiling.contiguous ? Guarding::kOrAsItGoes : Guarding::kBeforehand,
                 tiling.owners > 1),
        shape_(loops()),
        tiling_(tiling),
        tiles_(ceil_div(shape_.line.size, tiling.lines)),
        widens_(operation_of(problem).widens()) {
    const bool copies = tiling.copy_width != 0;
    if (copies) {
      const auto dtype = static_cast<uint8_t>(widens_ ? problem.dtype : 0);
      load_ = planner.kernel(kernels::kLoadTile, {.dtype = dtype});
      store_ = planner.kernel(kernels::kStoreTile, {.dtype = dtype});
    }
    const int64_t unit_cells = tiling.lines * ceil_div(axis().size, tiling.owners);
    const int64_t near = near_bytes(planner.machine());
    const bool unit_is_near = unit_cells * width() <= near;
    // Kernels prefetch once in eight updates.
    const int64_t pace = ceil_div(axis().size * width(), shape_.step.size);
    if (tiling.contiguous && unit_is_near && pace <= int64_t{kLineBytes} / 8) pace_ = pace;
    // A unit that is updated sparsely misses the cache however small it is.
    const bool warms_up = unit_is_near && (pace_ != 0 || shape_.step.size >= axis().size);
    const int64_t table_bytes = count_lines(loops()) * axis().size * width();
    far_ = copies ? unit_cells * tiling.copy_width > 4 * near : table_bytes > near && !warms_up;
    planner.needs.threads = tiling.threads;
    planner.needs.worker_bytes = kept_apart(unit_cells * tiling.copy_width, tiling.threads);
  }

 private:
  struct Unit {
    Offsets start;
    int64_t lines;
    Range range;
  };

  bool apply(const Operands& operands, const Team& team) const override {
    Owners owners(tiling_.owners, axis().size);
    if (load_ == nullptr) {
      owners.balance(reader(), operands.indices, shape_.step, axis().stride * width(),
                     Owners::Updates::kCells);
    }
    const int64_t units = volume(shape_.batch) * tiles_ * tiling_.owners;
    std::atomic<bool> failed = false;
    (void)all_units(team, tiling_.threads, units, [&](int64_t number, int worker) {
      const Unit unit = find_unit(number, owners);
      if (must_save()) {
        save(operands, {unit.start.table * width(),
                        unit.start.after(shape_.line, unit.lines).table * width()});
      }
      if (unit.range.size() == 0 || failed.load(std::memory_order_relaxed)) return true;
      if (update_unit(operands, unit, team.worker_scratch(worker))) return true;
      failed.store(true, std::memory_order_relaxed);
      return must_save();
    });
    return !failed.load(std::memory_order_relaxed);
  }

  [[nodiscard]] Unit find_unit(int64_t number, const Owners& owners) const {
    const int64_t group = number / tiling_.owners;
    const int64_t batches = volume(shape_.batch);
    const int64_t batch = shape_.inner_batch ? group % batches : group / tiles_;
    const int64_t first = (shape_.inner_batch ? group / batches : group % tiles_) * tiling_.lines;
    return {Offsets().after(shape_.batch, batch).after(shape_.line, first),
            std::min(tiling_.lines, shape_.line.size - first),
            owners.range(number % tiling_.owners)};
  }

  bool update_unit(const Operands& operands, const Unit& unit, std::byte* scratch) const {
    const int64_t line_stride = shape_.line.table * width();
    const int64_t axis_stride = axis().stride * width();
    std::byte* cells =
        operands.table + (unit.start.table * width()) + (unit.range.begin * axis_stride);
    const auto update_at = [&](std::byte* first, int64_t between_lines, int64_t between_positions) {
      Region region{first, between_positions, unit.range, far_};
      if (pace_ != 0) region.next = {cells + (unit.lines * line_stride), line_stride, pace_};
      const Offsets start{0, unit.start.index, unit.start.data};
      const Loop line{unit.lines, between_lines, shape_.line.index, shape_.line.data};
      return update(
          operands, shape_.outer_steps,
          shape_.across ? Block{start, shape_.step, line} : Block{start, line, shape_.step},
          region);
    };
    if (load_ == nullptr) return update_at(cells, line_stride, axis_stride);

    const int64_t cell = tiling_.copy_width;
    const int64_t positions = unit.range.size();
    const bool by_position =
        !widens_ || (unit.lines > 1 && std::abs(line_stride) < std::abs(axis_stride));
    const kernels::Tile tile =
        by_position
            ? kernels::Tile{positions, unit.lines, axis_stride, line_stride, unit.lines * cell}
            : kernels::Tile{unit.lines, positions, line_stride, axis_stride, positions * cell};
    load_(tile.merged(), cells, scratch);
    const bool updated = by_position ? update_at(scratch, cell, tile.copy_stride)
                                     : update_at(scratch, tile.copy_stride, cell);
    if (updated) store_(tile.merged(), scratch, cells);
    return updated;
  }

  CellShape shape_;
  CellTiling tiling_;
  int64_t tiles_;
  bool widens_;
  bool far_ = false;
  int64_t pace_ = 0;  // The bytes of the next unit that each update prefetches.
  kernels::MoveTile* load_ = nullptr;
  kernels::MoveTile* store_ = nullptr;
};

}  // namespace

std::unique_ptr<Work> plan_cells(const ScatterProblem& problem, const CellTiling& tiling,
                                 Planner& planner) {
  return std::make_unique<TiledCells>(problem, tiling, planner);
}

}  // namespace rf::ops::scatter
