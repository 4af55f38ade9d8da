#include "ops/pool/geometry.hpp"

namespace rf::ops::pool {
namespace {

bool is_single(const PooledAxis& axis) { return axis.input == 1 && axis.output == 1; }

int64_t bytes_moved(const PoolProblem& problem) {
  const int64_t inputs = problem.batch.size * problem.channels.size * plane_cells(problem);
  const int64_t positions = problem.argmax ? problem.count * kPositionBytes : 0;
  return ((inputs + problem.count) * problem.width) + positions;
}

}  // namespace

PoolProblem simplified(const PoolProblem& problem) {
  PoolProblem simple = problem;
  simple.axes = {};
  size_t place = simple.axes.size();
  for (const size_t axis : {kWidth, kHeight, kDepth}) {
    if (!is_single(problem.axes[axis])) simple.axes[--place] = problem.axes[axis];
  }
  const PoolStrides& outer = problem.batch.strides;
  const auto& [channels, inner] = problem.channels;
  if (channels == 1) {
    std::swap(simple.batch, simple.channels);
  } else if (outer.x == inner.x * channels && outer.out == inner.out * channels &&
             outer.argmax == inner.argmax * channels) {
    simple.channels.size *= problem.batch.size;
    simple.batch = {};
  }
  return simple;
}

Adjacent adjacent_in(const PoolProblem& problem) {
  const PoolProblem simple = simplified(problem);
  if (simple.channels.strides.x == 1) return Adjacent::kChannels;
  return simple.axes[kWidth].strides.x == 1 ? Adjacent::kColumns : Adjacent::kNone;
}

int64_t plane_cells(const PoolProblem& problem) {
  return problem.axes[kDepth].input * problem.axes[kHeight].input * problem.axes[kWidth].input;
}

int threads_for(const PoolProblem& problem, const Planner& planner) {
  return planner.threads_for(bytes_moved(problem));
}

bool outputs_leave_cache(const PoolProblem& problem, const Planner& planner) {
  return bytes_moved(problem) > static_cast<int64_t>(planner.machine().caches.last_level);
}

}  // namespace rf::ops::pool
