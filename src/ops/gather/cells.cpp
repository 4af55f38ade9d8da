#include "ops/gather/cells.hpp"

#include <algorithm>

#include "base/sizes.hpp"

namespace rf::ops::gather {
namespace {

constexpr int64_t kLine = kLineBytes;
// Starting a line costs about as much as moving this many cells, and starting a tile this many.
constexpr int64_t kShortLine = 8;
constexpr int64_t kSmallTile = 256;

// In the order of out, so that it is written from front to back.
Loops sorted_loops(const GatherProblem& problem, int64_t index_bytes) {
  const auto distance = [](const Loop& loop) { return std::abs(loop.data); };
  Loops given = problem.loops;
  Loops loops;
  for (Loop& loop : given) {
    std::swap(loop, *std::ranges::max_element(&loop, given.end(), {}, distance));
    append_loop(loops, {loop.size, loop.table * problem.width, loop.index * index_bytes,
                        loop.data * problem.width});
  }
  return loops;
}

// Takes a loop out of the list, or gives one of size 1 for its end.
Loop take(Loops& loops, Loop* taken) {
  if (taken == loops.end()) return {1, 0, 0, 0};
  std::rotate(taken, taken + 1, loops.end());
  const Loop loop = loops.back();
  loops.pop_back();
  return loop;
}

Loop* innermost(Loops& loops) { return loops.empty() ? loops.end() : &loops.back(); }

// The loop that uses the rest of the cache lines that the inner loop only grazes, if there is one.
Loop* find_crosswise(Cells& cells) {
  const auto x_distance = [&](const Loop& loop) {
    return std::abs(loop.table) + (loop.index == 0 ? 0 : std::abs(cells.axis_stride));
  };
  if (cells.bytes >= kLine) return cells.outer.end();
  return std::ranges::find_if(cells.outer, [&](const Loop& loop) {
    return (x_distance(cells.inner) >= kLine && loop.index == 0 && loop.table != 0 &&
            x_distance(loop) < kLine) ||
           (std::abs(cells.inner.index) >= kLine && loop.index != 0 &&
            std::abs(loop.index) < kLine);
  });
}

void choose_lines(Cells& cells) {
  Loop* lines = find_crosswise(cells);
  cells.crosswise = lines != cells.outer.end();
  if (!cells.crosswise) lines = innermost(cells.outer);
  const bool is_narrow = cells.bytes <= 2 * kLine;
  if (is_narrow && !cells.outer.empty() && cells.inner.size * lines->size < kSmallTile) {
    Loop* longest = std::ranges::max_element(cells.outer, {}, &Loop::size);
    cells.crosswise = cells.crosswise && longest == lines;
    lines = longest;
  }
  cells.lines = take(cells.outer, lines);
  if (is_narrow && cells.inner.size < std::min(kShortLine, cells.lines.size)) {
    std::swap(cells.inner, cells.lines);
    cells.crosswise = true;
  }
}

// What repeating a footprint comes to. Steps shorter than a line share lines.
int64_t repeated(int64_t footprint, int64_t size, int64_t stride) {
  return footprint + ((size - 1) * std::min(std::abs(stride), std::max(footprint, kLine)));
}

}  // namespace

int64_t Cells::line_footprint() const {
  const int64_t positions = inner.index == 0 ? 1 : rule.bound;
  return std::abs(inner.table) < std::abs(axis_stride)
             ? repeated(repeated(bytes, inner.size, inner.table), positions, axis_stride)
             : repeated(repeated(bytes, positions, axis_stride), inner.size, inner.table);
}

int64_t Cells::footprint() const {
  int64_t span = axis_span() + ((inner.size - 1) * std::abs(inner.table)) +
                 ((lines.size - 1) * std::abs(lines.table));
  for (const Loop& loop : outer) span += (loop.size - 1) * std::abs(loop.table);
  return span;
}

Cells arrange_cells(const GatherProblem& problem) {
  const int64_t index_bytes = kernels::index_bytes(problem.rule.dtype);
  Cells cells{.bytes = problem.width,
              .count = problem.count,
              .axis_stride = problem.axis_stride * problem.width,
              .index_bytes = index_bytes,
              .rule = problem.rule,
              .inner = {},
              .lines = {},
              .outer = sorted_loops(problem, index_bytes),
              .crosswise = false};
  if (!cells.outer.empty()) {
    const Loop last = cells.outer.back();
    if (last.index == 0 && last.table == cells.bytes && last.data == cells.bytes) {
      cells.bytes *= last.size;
      cells.count /= last.size;
      cells.outer.pop_back();
    }
  }
  cells.inner = take(cells.outer, innermost(cells.outer));
  choose_lines(cells);
  return cells;
}

}  // namespace rf::ops::gather
