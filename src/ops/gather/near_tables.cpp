// Gathers whose table is close at hand, so that the time goes in instructions, not in waiting.
//
// - register_table: the table is a few vectors, and shuffles look up a vector of cells at once.
// - cached_table: all of x stays in the second-level cache.
// - last_axis: each line has its own row of x, which is fetched whole during the line before.
#include "ops/gather/kernel_choice.hpp"
#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

bool fits_registers(const Cells& cells, const Planner& planner) {
  return fills_lanes(cells, planner) && cells.bytes <= kernels::kWidestShuffledCell &&
         cells.inner.table == 0 && cells.axis_stride == cells.bytes &&
         cells.axis_span() <= kernels::kLargestShuffledTable;
}

// A cell costs in proportion to its own bytes and the table's.
bool suits_registers(const Cells& cells, const Planner& /*planner*/) {
  constexpr int64_t kShortestLine = 256;
  return cells.axis_span() * cells.bytes <= kernels::kLargestShuffledTable &&
         cells.inner.size >= kShortestLine && !cells.crosswise;
}

std::unique_ptr<Work> plan_registers(const Cells& cells, Planner& planner) {
  const auto width = static_cast<uint8_t>(cells.bytes);
  return plan_tiles(cells, {planner.kernel(kernels::kShuffleTable, {.width = width})}, planner);
}

bool suits_cache(const Cells& cells, const Planner& planner) {
  return static_cast<size_t>(cells.footprint()) <= planner.machine().caches.second_level;
}

std::unique_ptr<Work> plan_cached(const Cells& cells, Planner& planner) {
  return plan_tiles(cells, {scalar_kernel(cells, planner)}, planner);
}

bool has_rows_of_its_own(const Cells& cells, const Planner& planner) {
  return is_narrow(cells, planner) && cells.inner.index != 0 && cells.inner.table == 0;
}

// Two rows fit in cache, and most cache lines of a row are wanted.
bool suits_last_axis(const Cells& cells, const Planner& planner) {
  return !cells.crosswise && cells.lines.table != 0 &&
         static_cast<size_t>(cells.axis_span()) <= planner.machine().caches.second_level &&
         cells.axis_span() / std::max<int64_t>(cells.bytes, kLineBytes) <= cells.inner.size;
}

// Gather instructions can be slower than scalar loads from the cache, but they leave the core room
// to run further ahead when it waits for memory.
std::unique_ptr<Work> plan_last_axis(const Cells& cells, Planner& planner) {
  constexpr int64_t kShortestLine = 64;
  const bool waits = cells.inner.size >= kShortestLine &&
                     static_cast<size_t>(cells.footprint()) > planner.machine().caches.last_level;
  kernels::Gather* kernel = waits ? vector_kernel(cells, planner) : scalar_kernel(cells, planner);
  return plan_tiles(cells, {.kernel = kernel, .sweeps_table = true}, planner);
}

}  // namespace

const CellVariant kRegisterTable{fits_registers, suits_registers, plan_registers};
const CellVariant kCachedTable{is_narrow, suits_cache, plan_cached};
const CellVariant kLastAxis{has_rows_of_its_own, suits_last_axis, plan_last_axis};

}  // namespace rf::ops::gather
