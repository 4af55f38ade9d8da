// Each index picks a row. The time goes in waiting for rows that lie anywhere in memory, so they
// are fetched well before they are copied. An output that would not stay in cache bypasses it,
// which saves reading every line before it is overwritten.
#include <algorithm>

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

bool suits_whole_rows(const Cells& cells, const Planner& planner) {
  return cells.bytes > kernels::kWidestNarrowCell || (!cells.crosswise && streams(cells, planner));
}

std::unique_ptr<Work> plan_whole_rows(const Cells& cells, Planner& planner) {
  const kernels::KernelTraits traits{.offset_bits = planner.offset_bits(cells.rule.bound)};
  Method method{planner.kernel(kernels::kGatherRows, traits)};
  if (streams(cells, planner))
    method.streaming_kernel = planner.kernel(kernels::kStreamRows, traits);
  method.ahead = divide_up(kernels::kRowLookAhead, std::max<int64_t>(cells.bytes, kLineBytes));
  return plan_tiles(cells, method, planner);
}

bool has_narrow_rows(const Cells& cells, const Planner& /*planner*/) {
  return cells.bytes <= kernels::kWidestNarrowCell;
}

bool suits_narrow_rows(const Cells& cells, const Planner& /*planner*/) {
  return cells.inner.index != 0;
}

std::unique_ptr<Work> plan_narrow_rows(const Cells& cells, Planner& planner) {
  const int64_t ahead = kernels::kRowLookAhead / std::max<int64_t>(cells.bytes, kLineBytes);
  return plan_tiles(cells, {.kernel = narrow_kernel(cells, planner), .ahead = ahead}, planner);
}

}  // namespace

const CellVariant kWholeRows{has_whole_rows, suits_whole_rows, plan_whole_rows};
const CellVariant kNarrowRows{has_narrow_rows, suits_narrow_rows, plan_narrow_rows};

}  // namespace rf::ops::gather
