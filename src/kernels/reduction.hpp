// All that the engine needs to know of a type and an op.
//
// An algorithm that folds in several hops passes partial results on. These have a form of their own
// where elements would lose something: f32 for the narrow floats, 64 bits for an integer avg.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/fold.hpp"

namespace rf::kernels {

struct ConvertArgs {
  const std::byte* input;
  std::byte* output;  // Apart from input.
  size_t count;
  Scale scale;   // For widening a premul_sum.
  size_t terms;  // For narrowing an avg: how many inputs the partial result holds.
};

using ConvertKernel = void (*)(const ConvertArgs& args);

struct Reduction {
  size_t element_size = 0;
  size_t partial_size = 0;  // A multiple of element_size.
  FoldKernel fold = nullptr;
  // From an input to a partial result; null if that changes nothing.
  ConvertKernel widen = nullptr;
  // The canonical fold of partial results.
  FoldKernel merge = nullptr;
  // From what merge gave to a final result; null if that changes nothing.
  ConvertKernel narrow = nullptr;
};

// dtype has op. user_element_size counts only for RF_USER.
[[nodiscard]] Reduction find_reduction(rf_dtype dtype, rf_op op, size_t user_element_size = 0);

// The same for one of simd_targets(), and an op that is not RF_USER.
[[nodiscard]] Reduction find_reduction(rf_dtype dtype, rf_op op, std::string_view target);

// What FoldArgs::workspace must hold for at most input_count inputs; often 0.
[[nodiscard]] size_t workspace_bytes(const Reduction& reduction, size_t input_count);

inline constexpr size_t kNoInput = SIZE_MAX;

struct CombineArgs {
  // Its inputs are partial results, and scales points to this rank's one factor. An output that is
  // narrower than an input may also start before it and overlap it.
  FoldArgs fold;
  // The one input that holds this rank's elements instead, or kNoInput.
  size_t own_input;
  // 0 for a partial result. Otherwise the result is final, and holds the inputs of this many ranks.
  size_t terms;
};

// The caller holds a DefaultFloatMode.
void combine(const Reduction& reduction, const CombineArgs& args);

}  // namespace rf::kernels
