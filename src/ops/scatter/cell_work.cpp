#include "ops/scatter/cell_work.hpp"

#include <array>
#include <cstdlib>
#include <cstring>

namespace rf::ops::scatter {
namespace {

using kernels::Spread;

// Judges by a few positions of one line, all inside. Sorted indices are the usual surprise.
Spread spread_of(const int32_t* positions, int64_t count, Spread usual) {
  // A shorter run does not pay for the mispredicted branch at its end.
  constexpr int64_t kRun = 8;
  constexpr int64_t kProbes = 4;
  if (count < kRun * kProbes) return usual;
  int64_t runs = 0;
  int64_t neighbours = 0;
  for (int64_t probe = 0; probe < kProbes; ++probe) {
    const int32_t* at = positions + (probe * count / kProbes);
    const int32_t distance = std::abs(at[kRun - 1] - at[0]);
    neighbours += distance <= int32_t{kLineBytes} ? 1 : 0;
    runs += distance == 0 && std::count(at, at + kRun, at[0]) == kRun ? 1 : 0;
  }
  if (runs >= kProbes - 1) return Spread::kRuns;
  return neighbours == kProbes ? Spread::kNear : usual;
}

}  // namespace

CellWork::CellWork(const ScatterProblem& problem, Planner& planner, Guarding guarding,
                   bool shares_lines)
    : GuardedWork(problem, planner, planner.offset_bits(Axis(problem).size), guarding),
      offset_bits_(planner.offset_bits(axis().size)) {
  kernels::Operation operation = operation_of(problem);
  if (operation.widens()) {
    widen_ = planner.kernel(kernels::kLoadTile, {.dtype = static_cast<uint8_t>(problem.dtype)});
    operation.dtype = RF_F32;
  }
  update_ = planner.kernel(kernels::kUpdateCells, operation.traits(offset_bits_));
  // Positions that a guard has kept are narrower.
  if (reader().width() == sizeof(int64_t) && problem.axis.size() == 1) {
    by_indices_ = planner.kernel(kernels::kUpdateByIndices, operation.traits());
  }
  if (offset_bits_ == 32 && (shares_lines || problem.rule.out_of_range == RF_INDEX_SKIP)) {
    select_ = planner.kernel(kernels::kSelectRange, {});
  }
}

bool CellWork::update(const Operands& operands, const Loops& around, const Block& whole,
                      const Region& region) const {
  const bool whole_axis = region.range.size() == axis().size;
  if (whole_axis && !around.empty() && whole.outer.size == 1) {
    // Short runs of steps share a block.
    Loops rest = around;
    const Loop outer = take_last(rest);
    return update(operands, rest, {whole.at, outer, whole.inner}, region);
  }
  Selection own;
  std::array<int64_t, kLargestBlock> long_positions;
  alignas(float) std::array<std::byte, kLargestBlock * sizeof(float)> wide;
  void* positions = offset_bits_ == 32 ? static_cast<void*>(own.all.data()) : long_positions.data();
  const int64_t cell_width = widen_ != nullptr ? int64_t{sizeof(float)} : width();
  bool short_cut = by_indices_ != nullptr && whole_axis && !region.far &&
                   region.axis_stride == cell_width && whole.inner.table == 0 &&
                   whole.inner.index == 1 &&
                   (whole.outer.size == 1 || whole.outer.index == whole.inner.size);
  return for_each_block(around, whole, capacity(), [&](const Block& block) {
    kernels::CellBlock cells = cells_of(operands, whole, block, region);
    if (widen_ != nullptr) widen_values(cells, wide.data());
    int64_t done = 0;
    if (short_cut) {
      cells.positions = operands.indices + (block.at.index * reader().width());
      done = by_indices_(cells, axis().size);
      if (done == block.count()) return true;
      // Where one index needs the rule, more will.
      short_cut = false;
    }
    bool inside = reader().resolve(operands.indices, block, positions);
    if (!inside && !reader().skips()) return false;
    if (done != 0) {
      // All bits set is kOutside.
      std::memset(positions, 0xFF, done * (offset_bits_ / 8));
      inside = false;
    }
    cells.positions = positions;
    if (inside) cells.spread = region.far ? Spread::kFar : Spread::kNear;
    const bool one_line = offset_bits_ == 32 && block.outer.size == 1 && block.inner.table == 0;
    if (one_line) refine(cells, own, block, region);
    update_(cells);
    return true;
  });
}

void CellWork::refine(kernels::CellBlock& cells, Selection& own, const Block& block,
                      const Region& region) const {
  if (select_ != nullptr && (cells.spread == Spread::kAny || region.range.size() != axis().size)) {
    own.select(select_, block, region.range);
    cells.positions = own.positions.data();
    cells.inner.count = own.count;
    if (own.count != block.count()) cells.picks = own.picks.data();
  }
  if (cells.spread != Spread::kAny && cells.picks == nullptr) {
    cells.spread =
        spread_of(static_cast<const int32_t*>(cells.positions), block.count(), cells.spread);
  }
}

kernels::CellBlock CellWork::cells_of(const Operands& operands, const Block& whole,
                                      const Block& block, const Region& region) const {
  const Offsets next = whole.inner.size <= capacity()
                           ? block.at.after(block.outer, block.outer.size)
                           : block.at.after(block.inner, capacity());
  const int64_t index_width = reader().width();
  const kernels::Stream indices{operands.indices + (next.index * index_width),
                                block.outer.index * index_width, block.inner.index * index_width};
  const kernels::Stream values{operands.values + (next.data * width()), block.outer.data * width(),
                               block.inner.data * width()};
  // A prefetch of an address that is not mapped would be slow.
  kernels::Stream cells =
      region.next.start != nullptr ? region.next : kernels::Stream{region.cells, 0, 0};
  cells.start += (block.first_outer * cells.outer) + (block.first_inner * cells.inner);
  return {region.cells + block.at.table,
          region.axis_stride,
          operands.values + (block.at.data * width()),
          nullptr,
          Spread::kAny,
          {block.outer.size, block.outer.table, values.outer},
          {block.inner.size, block.inner.table, values.inner},
          {indices, values, cells}};
}

void CellWork::widen_values(kernels::CellBlock& cells, std::byte* wide) const {
  const int64_t stride = cells.inner.count * int64_t{sizeof(float)};
  const kernels::Tile tile{cells.outer.count, cells.inner.count, cells.outer.values,
                           cells.inner.values, stride};
  widen_(tile.merged(), cells.values, wide);
  cells.values = wide;
  cells.outer.values = stride;
  cells.inner.values = sizeof(float);
}

}  // namespace rf::ops::scatter
