// What the methods for global pooling share.
#pragma once

#include <algorithm>
#include <memory>

#include "kernels/pool/direct_routines.hpp"
#include "ops/pool/geometry.hpp"
#include "ops/variant.hpp"

namespace rf::ops::pool {

[[nodiscard]] inline kernels::PoolOutputs outputs_at(const PoolProblem& problem,
                                                     const Buffers& buffers,
                                                     const PoolStrides& plane) {
  const PoolStrides& strides = problem.channels.strides;
  return {buffers.out + (plane.out * problem.width), strides.out * problem.width,
          buffers.argmax + (plane.argmax * kPositionBytes), strides.argmax * kPositionBytes};
}

struct Parts {
  int64_t size;
  int64_t count;
};

// How to cut each of `wholes` things of this size, so that every thread gets several parts.
[[nodiscard]] inline Parts cut_for(int threads, int64_t wholes, int64_t whole_size) {
  constexpr int64_t kPartsPerThread = 8;
  const int64_t wanted = threads == 1 ? 1 : ceil_div(kPartsPerThread * threads, wholes);
  const int64_t size = ceil_div(whole_size, wanted);
  return {size, ceil_div(whole_size, size)};
}

// In bytes.
[[nodiscard]] inline int64_t widest_block(const Planner& planner) {
  return static_cast<int64_t>(
      std::clamp(planner.machine().caches.first_level / 4, kLineBytes, 16 * kKiB));
}

// How many narrow pixels to read as one run. Merging them afterwards must remain a small part of
// the work on all the pixels.
[[nodiscard]] inline int64_t group_for(const PoolProblem& problem, int64_t channels,
                                       int64_t pixels) {
  constexpr int64_t kShortestRunBytes = 8 * kLineBytes;
  if (problem.axes[kWidth].strides.x != channels) return 1;
  const int64_t wanted = kShortestRunBytes / (channels * problem.width);
  int64_t group = 1;
  while (2 * group <= wanted && 4 * group * group <= pixels) group *= 2;
  return group;
}

// For channels last. The problem is simplified.
[[nodiscard]] std::unique_ptr<Work> plan_global_argmax(const PoolProblem& problem,
                                                       Planner& planner);

}  // namespace rf::ops::pool
