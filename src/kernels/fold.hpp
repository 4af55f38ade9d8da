// Reduction kernels: one pass folds any number of inputs in the canonical order.
#pragma once

#include <rankfold/rankfold.h>

#include <array>
#include <cstddef>
#include <string_view>

#include "kernels/targets.hpp"

namespace rf::kernels {

// A premul_sum factor in the type that scaling uses: f32 for f32 and the narrow floats, f64 for
// f64, and a 64-bit integer (whose low bits count) for the integers. It starts at byte 0.
struct Scale {
  alignas(8) std::array<std::byte, 8> bytes{};
};

inline constexpr size_t kMaxFoldInputs = size_t{1} << 15;

struct UserOp {
  rf_user_function function = nullptr;
  void* context = nullptr;
  size_t element_size = 0;
};

struct FoldArgs {
  // One input for each rank, in rank order; 1 to kMaxFoldInputs. avg divides by input_count.
  const std::byte* const* inputs;
  size_t input_count;
  // Each output gets the result; at least one. An output is either apart from an input or at
  // exactly the same address.
  std::byte* const* outputs;
  size_t output_count;
  // Elements in each input and output. No pointer needs any alignment.
  size_t count;
  // For premul_sum, one for each input.
  const Scale* scales;
  // outputs[0] is large and will not be read soon, so stores to it should bypass the cache.
  bool stream_first_output;
  // For RF_USER.
  const UserOp* user = nullptr;
  // For RF_USER and for combine(): workspace_bytes() that start on a cache line.
  std::byte* workspace = nullptr;
};

// Allocates nothing. The caller holds a DefaultFloatMode.
using FoldKernel = void (*)(const FoldArgs& args);

// The kernel for the best instruction set of this processor; nullptr if dtype lacks op.
// Throws RF_ERROR_UNSUPPORTED on a processor that runs none of them.
[[nodiscard]] FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op);

// The same for one of simd_targets(). All targets give the same bits.
[[nodiscard]] FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op, std::string_view target);

// Converts one value of type value_dtype to the factor for data of type dtype, rounding once.
// Float data takes any integer or float type, and integer data any integer type.
// Other pairs throw RF_ERROR_INVALID_ARGUMENT.
[[nodiscard]] Scale make_scale(rf_dtype dtype, const void* value, rf_dtype value_dtype);

}  // namespace rf::kernels
