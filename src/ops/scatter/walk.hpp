// How the scatter variants see a problem's loops, and walk through them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/scatter/operations.hpp"
#include "kernels/scatter/routines.hpp"
#include "ops/planner.hpp"
#include "ops/problems.hpp"
#include "ops/team.hpp"

namespace rf::ops::scatter {

using kernels::Range;

// In elements.
struct Offsets {
  int64_t table = 0;
  int64_t index = 0;
  int64_t data = 0;

  [[nodiscard]] Offsets after(const Loop& loop, int64_t steps) const {
    return {table + (steps * loop.table), index + (steps * loop.index), data + (steps * loop.data)};
  }

  // Steps are counted through the loops in row-major order.
  [[nodiscard]] Offsets after(const Loops& loops, int64_t steps) const {
    Offsets at = *this;
    for (size_t depth = loops.size(); depth > 1; steps /= loops[--depth].size) {
      at = at.after(loops[depth - 1], steps % loops[depth - 1].size);
    }
    return loops.empty() ? at : at.after(loops[0], steps);
  }
};

[[nodiscard]] inline int64_t volume(const Loops& loops) {
  int64_t product = 1;
  for (const Loop& loop : loops) product *= loop.size;
  return product;
}

// One of parts ranges that divide [0, total) evenly.
[[nodiscard]] inline Range share(int64_t total, int64_t parts, int64_t part) {
  return {share_start(total, parts, part), share_start(total, parts, part + 1)};
}

// Shortens a loop to one share of its steps, and returns where that starts.
[[nodiscard]] inline Offsets keep_share(Loop& loop, int64_t parts, int64_t part,
                                        Offsets start = {}) {
  const Range own = share(loop.size, parts, part);
  loop.size = own.size();
  return start.after(loop, own.begin);
}

// A line is the cells along the axis that one step of `lines` reaches. Lines never meet, and each
// takes its updates in the order of `steps`. Both must start empty.
inline void split_loops(const Loops& loops, Loops& lines, Loops& steps) {
  for (const Loop& loop : loops) (loop.table != 0 ? lines : steps).push_back(loop);
  if (steps.empty()) steps.push_back(kOnce);
}

[[nodiscard]] int64_t count_lines(const Loops& loops);

[[nodiscard]] inline kernels::Operation operation_of(const ScatterProblem& problem) {
  return {problem.dtype, problem.reduction};
}

// How many threads the updates are worth.
[[nodiscard]] int threads_for(const ScatterProblem& problem, const Planner& planner);

// The steps of two nested loops.
struct Block {
  Offsets at;
  Loop outer;
  Loop inner;
  // The steps of each loop that came before.
  int64_t first_outer = 0;
  int64_t first_inner = 0;

  [[nodiscard]] int64_t count() const { return outer.size * inner.size; }
};

inline constexpr int64_t kLargestBlock = 1024;

// The steps of a block, such that what is derived from them stays in the first cache.
[[nodiscard]] int64_t block_capacity(const Machine& machine);

// Calls visit with blocks of at most capacity steps that cover whole, in order, at each step of
// around. Stops, and returns false, once visit has.
template <typename Visit>
[[nodiscard]] bool for_each_block(const Loops& around, const Block& whole, int64_t capacity,
                                  const Visit& visit) {
  const int64_t most_inner = std::min(whole.inner.size, capacity);
  const int64_t most_outer = whole.count() <= capacity ? whole.outer.size : capacity / most_inner;
  Block block = whole;
  for (int64_t turn = 0, turns = volume(around); turn < turns; ++turn) {
    const Offsets start = whole.at.after(around, turn);
    for (int64_t outer = 0; outer < whole.outer.size; outer += most_outer) {
      block.outer.size = std::min(most_outer, whole.outer.size - outer);
      for (int64_t inner = 0; inner < whole.inner.size; inner += most_inner) {
        block.inner.size = std::min(most_inner, whole.inner.size - inner);
        block.first_outer = outer;
        block.first_inner = inner;
        block.at = start.after(whole.outer, outer).after(whole.inner, inner);
        if (!visit(block)) return false;
      }
    }
  }
  return true;
}

// Enough tasks that a thread which starts late or runs slowly holds nobody up.
inline constexpr int64_t kTasksPerThread = 8;

// As Team::all_of, for units of work that may be too small to be tasks.
template <typename Body>
[[nodiscard]] bool all_units(const Team& team, int threads, int64_t units, const Body& body) {
  const int64_t tasks = threads == 1 ? 1 : std::min(units, threads * kTasksPerThread);
  return team.all_of(tasks, [&](int64_t task, int worker) {
    const Range range = share(units, tasks, task);
    for (int64_t unit = range.begin; unit < range.end; ++unit) {
      if (!body(unit, worker)) return false;
    }
    return true;
  });
}

}  // namespace rf::ops::scatter
