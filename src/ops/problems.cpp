#include "ops/problems.hpp"

#include <algorithm>

namespace rf::ops {

void append_loop(Loops& loops, const Loop& loop) {
  if (loop.size == 1) return;
  if (!loops.empty()) {
    Loop& outer = loops.back();
    if (outer.table == loop.table * loop.size && outer.index == loop.index * loop.size &&
        outer.data == loop.data * loop.size) {
      outer = {outer.size * loop.size, loop.table, loop.index, loop.data};
      return;
    }
  }
  loops.push_back(loop);
}

void close_loops(Loops& loops) {
  if (loops.empty()) loops.push_back({.size = 1, .table = 0, .index = 1, .data = 1});
}

Loop take(Loops& loops, const Loop* taken) {
  if (taken == loops.end()) return kOnce;
  const Loop loop = *taken;
  std::shift_left(loops.begin() + (taken - loops.begin()), loops.end(), 1);
  loops.pop_back();
  return loop;
}

Loop take_last(Loops& loops) { return loops.empty() ? kOnce : take(loops, &loops.back()); }

}  // namespace rf::ops
