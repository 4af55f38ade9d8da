// Where an observed rank stands in its job.
#pragma once

#include <cstdint>
#include <vector>

namespace rf::observe {

struct Place {
  uint64_t communicator;  // The same on all its ranks.
  int rank;
  // Who each rank is in the communicator from which splits and shrinks made this; empty in that.
  std::vector<int> original_ranks;

  [[nodiscard]] int original(int some_rank) const {
    return original_ranks.empty() ? some_rank : original_ranks[some_rank];
  }
};

}  // namespace rf::observe
