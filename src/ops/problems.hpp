// Calls, checked and reduced to the three loops that variants know. Strides are in elements.
#pragma once

#include <array>
#include <cstdint>

#include "base/inline_vector.hpp"
#include "kernels/indexed/indices.hpp"

namespace rf::ops {

// One loop of a gather or scatter, and how far a step of it moves in each tensor.
struct Loop {
  int64_t size;
  int64_t table;  // In x for a gather, in out for a scatter. 0 if only the index moves there.
  int64_t index;  // 0 if the index stays the same, as along a row.
  int64_t data;   // In out for a gather, in updates for a scatter.
};

// Outermost first, in row-major order. Loops of size 1 are dropped and neighbours that form one run
// are merged, but there is always at least one.
using Loops = InlineVector<Loop, RF_MAX_DIMS>;

// Appends an inner loop, keeping that form but for the last rule, which close_loops adds.
void append_loop(Loops& loops, const Loop& loop);
void close_loops(Loops& loops);

inline constexpr Loop kOnce{.size = 1, .table = 0, .index = 0, .data = 0};

// Each takes a loop out of the list and gives it, or kOnce for the list's end or an empty list.
[[nodiscard]] Loop take(Loops& loops, const Loop* taken);
[[nodiscard]] Loop take_last(Loops& loops);

// For each step of loops: out[data] = x[table + position(indices[index]) * axis_stride].
// If count is 0, loops covers the indices alone, which must still be checked, and may have size 0.
// If rule.bound is 0, x is empty and must not be read.
struct GatherProblem {
  int64_t width;  // Of an element, in bytes.
  int64_t count;  // Of elements in out.
  Loops loops;
  int64_t axis_stride;
  kernels::IndexRule rule;
};

struct AxisPart {
  int64_t size;
  int64_t stride;
};

// For each step of loops: out[table + offset(position(indices[index]))] op= updates[data].
// out does not overlap itself, so steps that differ in a loop with a table stride never meet, and
// only the order of the other loops matters. count and bound may be 0, as in a gather.
struct ScatterProblem {
  rf_dtype dtype;
  int64_t width;
  rf_reduction reduction;
  int64_t count;  // Of updated elements, repeats included.
  Loops loops;
  // A position counts through these in row-major order. There is one, unless the table of a
  // scatter_flat has gaps.
  InlineVector<AxisPart, RF_MAX_DIMS> axis;
  kernels::IndexRule rule;
  // The bytes of the indices and updates together: what scratch may take beyond its fixed part.
  int64_t scratch_allowance;
  bool may_reorder = false;
};

struct PoolStrides {
  int64_t x;
  int64_t out;
  int64_t argmax;
};

// Planes are pooled apart from each other.
struct PlaneAxis {
  int64_t size = 1;
  PoolStrides strides{};
};

// Output o covers the inputs o * step - pad_before + t * dilation, for t below window, that lie in
// [0, input). At least one does. dilation is 1 if window is, and step is 1 if output is.
struct PooledAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t window = 1;
  int64_t step = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  PoolStrides strides{};
};

// Only strides tell channels first from channels last. A stride is 0 where its size is 1.
struct PoolProblem {
  rf_dtype dtype;
  int64_t width;
  int64_t count;  // Of elements in out. If it is 0, nothing below holds.
  bool argmax;
  PlaneAxis batch;
  PlaneAxis channels;
  // Depth, height and width. Those that the call lacks come first.
  std::array<PooledAxis, RF_MAX_POOL_DIMS> axes;
};

}  // namespace rf::ops
