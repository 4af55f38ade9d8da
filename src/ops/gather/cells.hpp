// A gather's loops in the order in which they are best run. Any order gives the same result.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "base/sizes.hpp"
#include "ops/problems.hpp"

namespace rf::ops::gather {

inline constexpr int64_t kLine = kLineBytes;  // Signed, as the strides are.

// A cell is a run of elements that share an index, and are adjacent in both x and out. Unlike a
// GatherProblem's, all strides are in bytes.
struct Cells {
  explicit Cells(const GatherProblem& problem);

  int64_t bytes;  // Of one cell.
  int64_t count;
  int64_t axis_stride;
  int64_t index_bytes;
  kernels::IndexRule rule;
  // Kernels run these two: lines.size lines of inner.size cells.
  Loop inner{};
  Loop lines{};
  Loops outer;
  // Whether neighbours in a line lie far apart in some tensor, and those across lines close by.
  bool crosswise = false;

  // If so, x must not be read, and nothing below holds.
  [[nodiscard]] bool empty() const { return count == 0 || rule.bound == 0; }

  // The bytes of x from the first position to the last.
  [[nodiscard]] int64_t axis_span() const {
    return ((rule.bound - 1) * std::abs(axis_stride)) + bytes;
  }

  // How far a step of the loop moves in x, at the least if the index changes.
  [[nodiscard]] int64_t distance_in_x(const Loop& loop) const {
    return std::abs(loop.table) + (loop.index == 0 ? 0 : std::abs(axis_stride));
  }

  // About how much cache the part of x takes that one line may read, and that all may.
  [[nodiscard]] int64_t line_footprint() const;
  [[nodiscard]] int64_t footprint() const;
};

}  // namespace rf::ops::gather
