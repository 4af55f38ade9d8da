// What was measured for one collective, type and size.
#pragma once

#include <vector>

#include "algorithms/algorithm.hpp"

namespace rf::tune {

struct Timing {
  const algorithms::Entry* entry;
  bool is_default = false;     // The cost model picks it.
  bool needs_relaxed = false;  // So it is no rival of the default.
  double seconds = 0;          // For one call.
};

struct Row {
  algorithms::Problem problem;  // As the ranks agree on it.
  rf_dtype dtype;
  size_t bytes;                   // In the larger buffer.
  std::vector<Timing> timings{};  // Of each algorithm that can serve. One is the default.
};

}  // namespace rf::tune
