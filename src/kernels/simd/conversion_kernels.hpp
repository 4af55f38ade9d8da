// The kernels that turn elements into partial results and back.
#pragma once

#include <cstdint>

#include "kernels/reduction.hpp"

namespace rf::kernels {

// As in Reduction, each is null if it would change nothing.
struct Conversions {
  ConvertKernel widen = nullptr;
  ConvertKernel narrow = nullptr;
};

// target is one of the bits in HWY_TARGETS.
[[nodiscard]] Conversions find_conversions(int64_t target, rf_dtype dtype, rf_op op);

}  // namespace rf::kernels
