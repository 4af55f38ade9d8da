#include "ops/scatter/walk.hpp"

namespace rf::ops::scatter {

int64_t count_lines(const Loops& loops) {
  int64_t lines = 1;
  for (const Loop& loop : loops) lines *= loop.table != 0 ? loop.size : 1;
  return lines;
}

int threads_for(const ScatterProblem& problem, const Planner& planner) {
  // The indices and values are read, and each cell is read and written.
  return planner.threads_for(problem.scratch_allowance + (2 * problem.count * problem.width));
}

int64_t block_capacity(const Machine& machine) {
  constexpr size_t kBytesPerStep = 32;
  return std::clamp<int64_t>(machine.caches.first_level / kBytesPerStep, 12, kLargestBlock);
}

}  // namespace rf::ops::scatter
