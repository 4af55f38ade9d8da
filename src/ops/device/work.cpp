#include "ops/device/work.hpp"

#include <algorithm>

namespace rf::ops::on_device {

device::Walk make_walk(const Loops& loops) {
  device::Walk walk;
  for (size_t level = loops.size(); level-- > 0;) {
    const Loop& loop = loops[level];
    walk.add_outer(loop.size, {loop.table, loop.index, loop.data});
  }
  return walk;
}

device::Indices make_indices(const kernels::IndexRule& rule, const void* data) {
  return {data, rule.dtype, rule.out_of_range, rule.negative_indices, rule.bound};
}

Loops in_order_of_data(Loops loops) {
  std::ranges::stable_sort(loops, std::greater(),
                           [](const Loop& loop) { return std::abs(loop.data); });
  Loops merged;
  for (const Loop& loop : loops) append_loop(merged, loop);
  return merged;
}

Reach reach_of(const Loops& loops, int64_t Loop::* stride) {
  Reach reach;
  for (const Loop& loop : loops) reach.add(loop.size, loop.*stride);
  return reach;
}

}  // namespace rf::ops::on_device
