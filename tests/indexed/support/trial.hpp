// Runs a call on random data, and compares every byte with the reference.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ops/plan.hpp"

namespace rf::test {

struct IndexedTrial {
  ops::Call call;
  // Its kernels and threads are replaced.
  ops::Machine machine{};
  uint64_t seed = 0;
  // For scatter_elements, whose x and out must then have the same layout.
  bool in_place = false;
};

// Tries each variant that serves the call, on each instruction set, with one thread and several.
// Also checks the limit on scratch. Returns "", or a description of the first failure.
[[nodiscard]] std::string find_failure(const IndexedTrial& trial);

// Runs a plan in another way. It is also given all the bytes around each tensor.
using Surroundings = std::array<std::span<std::byte>, ops::kOperandCount>;
using Runner = std::function<void(const ops::Plan&, const ops::Buffers&, const Surroundings&)>;
// Tries each variant that serves the call, once.
[[nodiscard]] std::string find_failure(const IndexedTrial& trial, const Runner& runner);

[[nodiscard]] std::string describe(const IndexedTrial& trial);

// A dense tensor if strides is empty.
[[nodiscard]] ops::Layout make_layout(rf_dtype dtype, const std::vector<int64_t>& shape,
                                      const std::vector<int64_t>& strides = {});

}  // namespace rf::test
