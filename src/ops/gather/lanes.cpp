// Gathers whose table is close at hand, so that the time goes in instructions, not in waiting.
//
//   register_table  The table is a few vectors, and byte shuffles look up a vector of cells at
//   once. cached_table    All of x stays in the second-level cache. last_axis       Each line has
//   its own row of x, which is fetched whole during the line before.
#include <bit>

#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

bool fills_vectors(const Cells& cells, int64_t widest) {
  return cells.bytes <= widest && std::has_single_bit<uint64_t>(cells.bytes) &&
         cells.inner.index != 0 && cells.inner.data == cells.bytes;
}

kernels::Gather* fastest_kernel(const Cells& cells, Planner& planner) {
  return fits_lanes(cells, planner) ? lane_kernel(cells, planner) : narrow_kernel(cells, planner);
}

bool fits_registers(const Cells& cells, const Planner& planner) {
  return fills_vectors(cells, kernels::kWidestShuffledCell) && cells.inner.table == 0 &&
         cells.axis_stride == cells.bytes && cells.axis_span() <= kernels::kLargestShuffledTable &&
         planner.offset_bits(cells.rule.bound) == 32;
}

// A cell costs in proportion to its own bytes and the table's.
bool suits_registers(const Cells& cells, const Planner& /*planner*/) {
  constexpr int64_t kShortestLine = 128;
  return cells.axis_span() * cells.bytes <= kernels::kLargestShuffledTable &&
         cells.inner.size >= kShortestLine && !cells.crosswise;
}

std::unique_ptr<Work> plan_registers(const Cells& cells, Planner& planner) {
  const auto width = static_cast<uint8_t>(cells.bytes);
  return plan_tiles(cells, {planner.kernel(kernels::kShuffleTable, {.width = width})}, planner);
}

bool is_narrow(const Cells& cells, const Planner& /*planner*/) {
  return cells.bytes <= kernels::kWidestNarrowCell;
}

bool suits_cache(const Cells& cells, const Planner& planner) {
  return static_cast<size_t>(cells.footprint()) <= planner.machine().caches.second_level;
}

std::unique_ptr<Work> plan_cached(const Cells& cells, Planner& planner) {
  return plan_tiles(cells, {fastest_kernel(cells, planner)}, planner);
}

bool has_rows_of_its_own(const Cells& cells, const Planner& planner) {
  return is_narrow(cells, planner) && cells.inner.index != 0 && cells.inner.table == 0;
}

// Two rows fit in cache, and most cache lines of a row are wanted.
bool suits_last_axis(const Cells& cells, const Planner& planner) {
  return !cells.crosswise && cells.lines.table != 0 &&
         static_cast<size_t>(cells.axis_span()) <= planner.machine().caches.second_level &&
         cells.axis_span() / std::max<int64_t>(cells.bytes, kLineBytes) <= 2 * cells.inner.size;
}

std::unique_ptr<Work> plan_last_axis(const Cells& cells, Planner& planner) {
  return plan_tiles(cells, {.kernel = fastest_kernel(cells, planner), .sweeps_table = true},
                    planner);
}

}  // namespace

bool fits_lanes(const Cells& cells, const Planner& planner) {
  const int64_t span = cells.axis_span() + ((cells.inner.size - 1) * std::abs(cells.inner.table));
  return fills_vectors(cells, kernels::kWidestLane) &&
         planner.offset_bits(std::max(span, cells.rule.bound)) == 32;
}

kernels::Gather* lane_kernel(const Cells& cells, Planner& planner) {
  return planner.kernel(kernels::kGatherLanes, {.width = static_cast<uint8_t>(cells.bytes)});
}

const CellVariant kRegisterTable{fits_registers, suits_registers, plan_registers};
const CellVariant kCachedTable{is_narrow, suits_cache, plan_cached};
const CellVariant kLastAxis{has_rows_of_its_own, suits_last_axis, plan_last_axis};

}  // namespace rf::ops::gather
