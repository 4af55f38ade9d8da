// The variants that update cell by cell. They differ in what a thread owns, and where it works.
// - lines: whole lines, in place.
// - ranges: a range of a line, in place. Each owner reads all the line's indices, so only a few
//   share one.
// - column_tiles: neighbouring lines of an outer axis, in a packed copy. That fits the cache where
//   the table's own rows, often a power of two apart, would evict each other.
// - widened: lines or ranges of narrow floats, in an f32 copy that is rounded at the end.
#include "ops/scatter/cell_tiling.hpp"

#include <cstdlib>

#include "ops/scatter/cell_work.hpp"
#include "ops/scatter/owners.hpp"
#include "ops/scatter/variants.hpp"

namespace rf::ops::scatter {

CellShape::CellShape(const Loops& loops) {
  split_loops(loops, batch, outer_steps);
  step = take_last(outer_steps);
  if (batch.empty()) return;
  // Fewer updates than this do not pay for a unit of their own.
  constexpr int64_t kSmallestUnit = 64;
  const Loop* longest = std::ranges::max_element(batch, {}, &Loop::size);
  // Index strides play no part, since a guard may change them.
  const auto distance = [](const Loop& loop) {
    return std::abs(loop.data != 0 ? loop.data : loop.table);
  };
  const Loop* nearest = std::ranges::min_element(batch, {}, distance);
  inner_batch = nearest != longest && volume(loops) / longest->size < kSmallestUnit;
  line = take(batch, inner_batch ? longest : nearest);
  across = inner_batch || step.size == 1 || distance(line) < std::abs(step.data) ||
           (step.data == 0 && line.data == 0 && std::abs(line.table) == 1);
}

namespace {

class Tiler {
 public:
  Tiler(const ScatterProblem& problem, const Planner& planner)
      : problem_(problem),
        planner_(planner),
        shape_(problem.loops),
        axis_(problem),
        threads_(threads_for(problem, planner)) {}

  [[nodiscard]] const CellShape& shape() const { return shape_; }
  [[nodiscard]] int64_t steps() const { return volume(shape_.outer_steps) * shape_.step.size; }
  [[nodiscard]] int64_t lines() const { return volume(shape_.batch) * shape_.line.size; }

  // Owners pay only where they wait for cells, since each of them reads all the updates.
  [[nodiscard]] int useful_owners(int64_t cell_width) const {
    const bool far = axis_.size * cell_width > near_bytes(planner_.machine());
    if (!far || shape_.across || planner_.offset_bits(axis_.size) != 32) return 1;
    // An owner's blocks are single runs of steps.
    if (shape_.step.size < block_capacity(planner_.machine()) / 16) return 1;
    return std::min(owners_for(threads_, lines()), kMostCellOwners);
  }

  [[nodiscard]] CellTiling in_place(int owners) const {
    if (owners > 1) return {threads_, 1, owners};
    // Lines that interleave are walked best in wide tiles.
    if (shape_.across && !shape_.inner_batch) return {threads_, lines_for(threads_)};
    return {threads_, std::min(lines_in_small_unit(), lines_for(threads_)), 1, 0, is_contiguous()};
  }

  // Has no lines if the copy would not fit the scratch.
  [[nodiscard]] CellTiling in_copy(int64_t cell_width) const {
    CellTiling tiling{threads_, 1, useful_owners(cell_width), cell_width};
    const int64_t line_bytes = ceil_div(axis_.size, tiling.owners) * cell_width;
    if (tiling.owners == 1) {
      const int64_t fitting = round_down(caches().second_level / line_bytes, together());
      const bool tall = shape_.across && !shape_.inner_batch;
      // Memory is slow in runs shorter than this, which is worth outgrowing the cache a little.
      const int64_t long_run = std::min(8 * together(), 2 * fitting);
      tiling.lines = tall ? std::max({fitting, long_run, together()})
                          : std::min(std::max<int64_t>(fitting / 8, 1), lines_in_small_unit());
      tiling.lines = std::min(tiling.lines, lines_for(threads_));
      tiling.contiguous = is_contiguous();
    }
    const int64_t tiles = volume(shape_.batch) * ceil_div(shape_.line.size, tiling.lines);
    tiling.threads = std::min<int64_t>(threads_, tiles * tiling.owners);
    const int64_t room = kFixedSpareBytes + (spare_bytes(problem_) / tiling.threads);
    tiling.lines = std::min(tiling.lines, room / line_bytes);
    return tiling;
  }

  [[nodiscard]] bool suits_column_tiles() const {
    // Copying a cell in and out costs about this fraction of an update that misses the cache.
    constexpr int64_t kCellsPerUpdate = 4;
    const int64_t line_bytes = axis_.size * problem_.width;
    const bool crowded =
        threads_ > 1 || shape_.line.size * line_bytes > static_cast<int64_t>(caches().second_level);
    return shape_.across && !shape_.inner_batch && crowded && shape_.line.size > together() &&
           steps() * kCellsPerUpdate >= axis_.size &&
           together() * line_bytes <= static_cast<int64_t>(caches().last_level / 16);
  }

 private:
  [[nodiscard]] const CacheSizes& caches() const { return planner_.machine().caches; }

  [[nodiscard]] bool is_contiguous() const {
    return !shape_.across && axis_.stride == 1 && shape_.line.table == axis_.size;
  }

  // The lines that share a cache line of the table.
  [[nodiscard]] int64_t together() const {
    return ceil_div(kLineBytes, std::max<int64_t>(std::abs(shape_.line.table), 1) * problem_.width);
  }

  // A few blocks: what the unit before has prefetched is then still near.
  [[nodiscard]] int64_t lines_in_small_unit() const {
    const int64_t per_line = steps() * (shape_.inner_batch ? volume(shape_.batch) : 1);
    return round_up(ceil_div(2 * block_capacity(planner_.machine()), per_line), together());
  }

  [[nodiscard]] int64_t lines_for(int64_t tasks) const {
    const int64_t lines = ceil_div(shape_.line.size, ceil_div(tasks, volume(shape_.batch)));
    return std::min<int64_t>(round_up(lines, together()), shape_.line.size);
  }

  const ScatterProblem& problem_;
  const Planner& planner_;
  CellShape shape_;
  Axis axis_;
  int threads_;
};

}  // namespace

bool serves_lines(const ScatterProblem& problem, const Planner& planner) {
  return !is_empty(problem, planner) && !operation_of(problem).widens();
}

std::unique_ptr<Work> plan_lines(const ScatterProblem& problem, Planner& planner) {
  return plan_cells(problem, Tiler(problem, planner).in_place(1), planner);
}

bool serves_ranges(const ScatterProblem& problem, const Planner& planner) {
  return serves_lines(problem, planner) && threads_for(problem, planner) > 1 &&
         Tiler(problem, planner).useful_owners(problem.width) > 1;
}

std::unique_ptr<Work> plan_ranges(const ScatterProblem& problem, Planner& planner) {
  const Tiler tiler(problem, planner);
  return plan_cells(problem, tiler.in_place(tiler.useful_owners(problem.width)), planner);
}

bool serves_column_tiles(const ScatterProblem& problem, const Planner& planner) {
  const bool tiny =
      problem.count * problem.width <= static_cast<int64_t>(planner.machine().caches.first_level);
  if (tiny || !serves_lines(problem, planner) || problem.loops.size() == 1) return false;
  const Tiler tiler(problem, planner);
  return tiler.shape().line.table == 1 && tiler.in_copy(problem.width).lines != 0;
}

bool suits_column_tiles(const ScatterProblem& problem, const Planner& planner) {
  return Tiler(problem, planner).suits_column_tiles();
}

std::unique_ptr<Work> plan_column_tiles(const ScatterProblem& problem, Planner& planner) {
  return plan_cells(problem, Tiler(problem, planner).in_copy(problem.width), planner);
}

bool serves_widened(const ScatterProblem& problem, const Planner& planner) {
  // A copy would take in the gaps of a table that has them.
  return !is_empty(problem, planner) && operation_of(problem).widens() &&
         problem.axis.size() == 1 && Tiler(problem, planner).in_copy(sizeof(float)).lines != 0;
}

bool suits_widened(const ScatterProblem& problem, const Planner& planner) {
  // Binning an update, or starting on a line, costs about as much as widening this many cells.
  constexpr int64_t kCellsPerUpdate = 16;
  constexpr int64_t kCellsPerLine = 512;
  return problem.rule.bound <= kCellsPerLine + (Tiler(problem, planner).steps() * kCellsPerUpdate);
}

std::unique_ptr<Work> plan_widened(const ScatterProblem& problem, Planner& planner) {
  return plan_cells(problem, Tiler(problem, planner).in_copy(sizeof(float)), planner);
}

}  // namespace rf::ops::scatter
