#include "kernels/reduction.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "base/dtype.hpp"
#include "kernels/simd/conversion_kernels.hpp"
#include "kernels/user_fold.hpp"

namespace rf::kernels {
namespace {

// Conversions pass through one block of partial results, which stays in the first-level cache.
constexpr size_t kBlockBytes = 8192;

rf_dtype partial_dtype(const DtypeInfo& type, rf_op op) {
  if (op == RF_AVG && is_integer(type.type_class)) return RF_U64;
  const bool is_narrow_float = type.type_class == TypeClass::kFloat && type.size < sizeof(float);
  return is_narrow_float && order_matters(type.type_class, op) ? RF_F32 : type.dtype;
}

// find_kernel(dtype, op) gives the FoldKernel for target.
template <typename FindKernel>
Reduction builtin_reduction(int64_t target, rf_dtype dtype, rf_op op, FindKernel find_kernel) {
  const DtypeInfo& type = *find_dtype(dtype);
  const rf_dtype partial = partial_dtype(type, op);
  const Conversions conversions = find_conversions(target, dtype, op);
  return {.element_size = type.size,
          .partial_size = find_dtype(partial)->size,
          .fold = find_kernel(dtype, op),
          .widen = conversions.widen,
          .merge = find_kernel(partial, op == RF_AVG || op == RF_PREMUL_SUM ? RF_SUM : op),
          .narrow = conversions.narrow};
}

void combine_in_blocks(const Reduction& reduction, const CombineArgs& args, ConvertKernel widen,
                       ConvertKernel narrow) {
  const FoldArgs& whole = args.fold;
  const size_t output_size = narrow != nullptr ? reduction.element_size : reduction.partial_size;
  const size_t block_count = kBlockBytes / reduction.partial_size;
  std::byte* const block = whole.workspace;
  const auto inputs = reinterpret_cast<const std::byte**>(block + kBlockBytes);

  for (size_t first = 0; first < whole.count; first += block_count) {
    const size_t count = std::min(block_count, whole.count - first);
    for (size_t i = 0; i < whole.input_count; ++i) {
      const bool is_widened = widen != nullptr && i == args.own_input;
      inputs[i] = is_widened ? block : whole.inputs[i] + (first * reduction.partial_size);
    }
    if (widen != nullptr) {
      widen({.input = whole.inputs[args.own_input] + (first * reduction.element_size),
             .output = block,
             .count = count,
             .scale = whole.scales != nullptr ? *whole.scales : Scale{},
             .terms = 0});
    }
    std::byte* const result = whole.outputs[0] + (first * output_size);
    reduction.merge({.inputs = inputs,
                     .input_count = whole.input_count,
                     .outputs = narrow != nullptr ? &block : &result,
                     .output_count = 1,
                     .count = count,
                     .scales = nullptr,
                     .stream_first_output = false});
    if (narrow != nullptr) {
      narrow({.input = block, .output = result, .count = count, .scale = {}, .terms = args.terms});
    }
    for (std::byte* output : std::span(whole.outputs, whole.output_count).subspan(1)) {
      std::memmove(output + (first * output_size), result, count * output_size);
    }
  }
}

}  // namespace

Reduction find_reduction(rf_dtype dtype, rf_op op, size_t user_element_size) {
  if (op == RF_USER) {
    const size_t size = user_element_size != 0 ? user_element_size : find_dtype(dtype)->size;
    return {.element_size = size,
            .partial_size = size,
            .fold = fold_with_user_op,
            .merge = fold_with_user_op};
  }
  static const int64_t kTarget = best_target();
  return builtin_reduction(kTarget, dtype, op,
                           [](auto... which) { return find_fold_kernel(which...); });
}

Reduction find_reduction(rf_dtype dtype, rf_op op, std::string_view target) {
  return builtin_reduction(find_target(target), dtype, op,
                           [&](auto... which) { return find_fold_kernel(which..., target); });
}

size_t workspace_bytes(const Reduction& reduction, size_t input_count) {
  if (reduction.fold == fold_with_user_op) {
    return user_fold_workspace_bytes(reduction.element_size, input_count);
  }
  if (reduction.widen == nullptr && reduction.narrow == nullptr) return 0;
  return kBlockBytes + (input_count * sizeof(std::byte*));
}

void combine(const Reduction& reduction, const CombineArgs& args) {
  const ConvertKernel widen = args.own_input != kNoInput ? reduction.widen : nullptr;
  const ConvertKernel narrow = args.terms != 0 ? reduction.narrow : nullptr;
  if (widen == nullptr && narrow == nullptr) {
    reduction.merge(args.fold);
  } else {
    combine_in_blocks(reduction, args, widen, narrow);
  }
}

}  // namespace rf::kernels
