// Each index picks a row. The time goes in waiting for rows that lie anywhere in memory, so long
// ones are fetched well before they are copied. An output that would not stay in cache bypasses it,
// which saves reading every line before it is overwritten.
#include <algorithm>

#include "ops/gather/kernel_choice.hpp"
#include "ops/gather/tiled_gather.hpp"
#include "ops/gather/variants.hpp"

namespace rf::ops::gather {
namespace {

bool streams(const Cells& cells, const Planner& planner) {
  const CacheSizes& caches = planner.machine().caches;
  const bool adjacent = cells.inner.size == 1 || cells.inner.data == cells.bytes;
  // The ends of a run are slow, since they share their cache lines.
  const auto run_bytes = static_cast<size_t>(cells.inner.size * cells.bytes);
  return cells.bytes >= kernels::kShortestStreamedRow && adjacent &&
         run_bytes >= caches.first_level / 8 &&
         static_cast<size_t>(cells.count * cells.bytes) >= caches.last_level / 2;
}

bool has_whole_rows(const Cells& cells, const Planner& /*planner*/) {
  return cells.bytes >= kernels::kShortestStreamedRow;
}

// Streaming a short row takes more instructions than it saves, unless the core waits anyway.
bool suits_whole_rows(const Cells& cells, const Planner& planner) {
  if (!is_narrow(cells, planner)) return true;
  return !cells.crosswise && streams(cells, planner) &&
         (cells.bytes == kernels::kWidestNarrowCell ||
          static_cast<size_t>(cells.footprint()) > planner.machine().caches.last_level);
}

std::unique_ptr<Work> plan_whole_rows(const Cells& cells, Planner& planner) {
  Method method{row_kernel(cells, planner)};
  if (streams(cells, planner)) {
    method.streaming_kernel = planner.kernel(
        kernels::kStreamRows, {.offset_bits = planner.offset_bits(cells.rule.bound)});
  }
  if (static_cast<size_t>(cells.footprint()) > planner.machine().caches.second_level) {
    const int64_t rows =
        divide_up(kernels::kRowLookAhead, std::max<int64_t>(cells.bytes, kLineBytes));
    method.ahead = std::min(rows, cells.count);
  }
  return plan_tiles(cells, method, planner);
}

bool suits_narrow_rows(const Cells& cells, const Planner& /*planner*/) {
  return cells.inner.index != 0;
}

std::unique_ptr<Work> plan_narrow_rows(const Cells& cells, Planner& planner) {
  return plan_tiles(cells, {scalar_kernel(cells, planner)}, planner);
}

}  // namespace

const CellVariant kWholeRows{has_whole_rows, suits_whole_rows, plan_whole_rows};
const CellVariant kNarrowRows{is_narrow, suits_narrow_rows, plan_narrow_rows};

}  // namespace rf::ops::gather
