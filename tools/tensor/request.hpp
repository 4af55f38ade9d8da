// The call that a command line describes, checked and planned. Errors name the flag at fault.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/plan.hpp"
#include "tensor/flags.hpp"

namespace rf::tensor_tool {

enum class Distribution : uint8_t { kUniform, kZipf, kEqual, kSorted };

struct Request {
  ops::Call call;
  ops::Machine machine;
  // Whether a scatter_elements has x as its out.
  bool in_place = false;
  Distribution distribution = Distribution::kUniform;
  size_t alignment = 1;
  double seconds = 0;
  // Whether the variants were named, and not left to the planner.
  bool forced = false;
  // One for each variant.
  std::vector<ops::Plan> plans;
};

[[nodiscard]] bool asks_for_device(const Flags& flags);

// flags must have an op and --x.
[[nodiscard]] Request read_request(const Flags& flags);

}  // namespace rf::tensor_tool
