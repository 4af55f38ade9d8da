#include "ops/gather/cells.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/sizes.hpp"

namespace rf::ops::gather {
namespace {

// Starting a line costs about as much as moving this many cells, and starting a tile this many.
constexpr int64_t kShortLine = 8;
constexpr int64_t kSmallTile = 256;

// In the order of out, so that it is written from front to back.
Loops sorted_loops(const GatherProblem& problem, int64_t index_bytes) {
  std::array<const Loop*, RF_MAX_DIMS> order;
  const std::span given(order.data(), problem.loops.size());
  std::iota(given.begin(), given.end(), problem.loops.begin());
  const auto distance = [](const Loop* loop) { return std::abs(loop->data); };
  Loops loops;
  for (auto next = given.begin(); next != given.end(); ++next) {
    std::iter_swap(next, std::ranges::max_element(next, given.end(), {}, distance));
    const Loop& loop = **next;
    append_loop(loops, {loop.size, loop.table * problem.width, loop.index * index_bytes,
                        loop.data * problem.width});
  }
  return loops;
}

Loop* innermost(Loops& loops) { return loops.empty() ? loops.end() : &loops.back(); }

// The loop that uses the rest of the cache lines that the inner loop only grazes, if there is one.
Loop* find_crosswise(Cells& cells) {
  if (cells.bytes >= kLine) return cells.outer.end();
  return std::ranges::find_if(cells.outer, [&](const Loop& loop) {
    return (cells.distance_in_x(cells.inner) >= kLine && loop.index == 0 && loop.table != 0 &&
            cells.distance_in_x(loop) < kLine) ||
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

Cells::Cells(const GatherProblem& problem)
    : bytes(problem.width),
      count(problem.count),
      axis_stride(problem.axis_stride * problem.width),
      index_bytes(kernels::index_bytes(problem.rule.dtype)),
      rule(problem.rule),
      outer(sorted_loops(problem, index_bytes)) {
  if (!outer.empty()) {
    const Loop last = outer.back();
    if (last.index == 0 && last.table == bytes && last.data == bytes) {
      bytes *= last.size;
      count /= last.size;
      outer.pop_back();
    }
  }
  inner = take_last(outer);
  choose_lines(*this);
}

}  // namespace rf::ops::gather
