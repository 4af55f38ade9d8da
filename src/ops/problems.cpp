#include "ops/problems.hpp"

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

}  // namespace rf::ops
