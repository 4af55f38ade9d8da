// Times a request's plans, in turns with the fastest copy that moves as many bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "tensor/request.hpp"

namespace rf::tensor_tool {

struct Timing {
  const ops::VariantInfo* variant;
  int threads;
  int64_t bytes;
  // Medians, for one call.
  double seconds;
  double copy_seconds;
};

// One for each plan.
[[nodiscard]] std::vector<Timing> time_request(const Request& request);

}  // namespace rf::tensor_tool
