// What all the pooling variants ask about a problem.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/pool/taps.hpp"
#include "ops/planner.hpp"
#include "ops/problems.hpp"

namespace rf::ops::pool {

inline constexpr size_t kDepth = 0;
inline constexpr size_t kHeight = 1;
inline constexpr size_t kWidth = 2;

inline constexpr int64_t kPositionBytes = sizeof(int64_t);

// The same problem with its axes of one cell first, and all planes on the channel axis if they can
// be.
[[nodiscard]] PoolProblem simplified(const PoolProblem& problem);

// Which elements are neighbours in x.
enum class Adjacent : uint8_t { kNone, kChannels, kColumns };
[[nodiscard]] Adjacent adjacent_in(const PoolProblem& problem);

[[nodiscard]] int64_t plane_cells(const PoolProblem& problem);

// For reading x and writing the outputs once.
[[nodiscard]] int threads_for(const PoolProblem& problem, const Planner& planner);

// Whether the outputs would be out of the cache again by the end of the call.
[[nodiscard]] bool outputs_leave_cache(const PoolProblem& problem, const Planner& planner);

// For count outputs from the first.
[[nodiscard]] inline kernels::Sweep sweep_of(const PooledAxis& axis, int64_t first, int64_t count) {
  return {axis.input,  count,     (first * axis.step) - axis.pad_before,
          axis.window, axis.step, axis.dilation};
}

[[nodiscard]] inline kernels::Sweep sweep_of(const PooledAxis& axis) {
  return sweep_of(axis, 0, axis.output);
}

// Removes the last digit of number in this base.
[[nodiscard]] inline int64_t take_digit(int64_t& number, int64_t base) {
  return base == 1 ? 0 : std::exchange(number, number / base) % base;
}

// Planes count through the batch and the channels.
[[nodiscard]] inline PoolStrides plane_offsets(const PoolProblem& problem, int64_t plane) {
  const int64_t channel = take_digit(plane, problem.channels.size);
  const PoolStrides& outer = problem.batch.strides;
  const PoolStrides& inner = problem.channels.strides;
  return {(plane * outer.x) + (channel * inner.x), (plane * outer.out) + (channel * inner.out),
          (plane * outer.argmax) + (channel * inner.argmax)};
}

// Items come in groups of this size. Calls body(group, first, count) for each group's share of
// [begin, end).
template <typename Body>
void for_each_span(int64_t begin, int64_t end, int64_t size, const Body& body) {
  int64_t group = begin;
  for (int64_t first = take_digit(group, size); begin < end; first = 0, ++group) {
    const int64_t count = std::min(size - first, end - begin);
    body(group, first, count);
    begin += count;
  }
}

}  // namespace rf::ops::pool
