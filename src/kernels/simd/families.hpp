// The kernels come in families, one to a source file, each compiled for every instruction set.
#pragma once

#include <hwy/detect_targets.h>

#include <cstdint>
#include <type_traits>

#include "kernels/fold.hpp"

namespace rf::kernels {

// target is one of the bits in HWY_TARGETS. Each gives nullptr for a pair that is not its own.
[[nodiscard]] FoldKernel find_float_kernel(int64_t target, rf_dtype dtype, rf_op op);
[[nodiscard]] FoldKernel find_extremum_kernel(int64_t target, rf_dtype dtype, rf_op op);
[[nodiscard]] FoldKernel find_integer_kernel(int64_t target, rf_dtype dtype, rf_op op);
[[nodiscard]] FoldKernel find_logic_kernel(int64_t target, rf_dtype dtype, rf_op op);

template <typename Function>
[[nodiscard]] Function choose_for_target(int64_t target, std::type_identity_t<Function> avx3,
                                         std::type_identity_t<Function> avx2, Function baseline) {
  if (target == HWY_STATIC_TARGET) return baseline;
  return target == HWY_AVX3 ? avx3 : avx2;
}

}  // namespace rf::kernels

// The copy of a per-target function that was compiled for target.
#define RF_FOR_TARGET(target, function)                                           \
  choose_for_target(target, HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), \
                    &HWY_STATIC_DISPATCH(function))
