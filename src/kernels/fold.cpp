#include "kernels/fold.hpp"

#include <hwy/targets.h>

#include <array>
#include <cstdint>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "kernels/simd/families.hpp"

namespace rf::kernels {
namespace {

// Not hwy::SupportedTargets(): loading libhwy calibrates a timer, which would add several
// milliseconds to the start of every rank. Highway's headers are all that the kernels need.
bool processor_runs([[maybe_unused]] int64_t target) {
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2");
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                    __builtin_cpu_supports("f16c");
  const bool avx3 = avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  if (target == HWY_AVX3) return avx3;
  if (target == HWY_AVX2) return avx2;
  if (target == HWY_SSE4) return sse4;
#endif
  return true;
}

// Best first.
std::vector<int64_t> runnable_targets() {
  std::vector<int64_t> targets;
  for (int64_t rest = HWY_TARGETS; rest != 0; rest &= rest - 1) {
    if (processor_runs(rest & -rest)) targets.push_back(rest & -rest);
  }
  return targets;
}

FoldKernel find_in_families(int64_t target, rf_dtype dtype, rf_op op) {
  for (const auto find :
       {find_float_kernel, find_extremum_kernel, find_integer_kernel, find_logic_kernel}) {
    if (const FoldKernel kernel = find(target, dtype, op)) return kernel;
  }
  return nullptr;
}

using KernelTable = std::array<std::array<FoldKernel, kOps.size()>, kDtypes.size()>;

[[gnu::cold]] KernelTable best_kernels() {
  const std::vector<int64_t> targets = runnable_targets();
  if (targets.empty()) {
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("reductions need {} instructions, which this processor lacks",
                            hwy::TargetName(HWY_STATIC_TARGET)));
  }
  KernelTable table{};
  for (const DtypeInfo& type : kDtypes) {
    for (const OpInfo& info : kOps) {
      table[type.dtype - 1][info.op - 1] = find_in_families(targets.front(), type.dtype, info.op);
    }
  }
  return table;
}

}  // namespace

FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op) {
  static const KernelTable kBest = best_kernels();
  if (find_dtype(dtype) == nullptr || find_op(op) == nullptr) return nullptr;
  return kBest[dtype - 1][op - 1];
}

FoldKernel find_fold_kernel(rf_dtype dtype, rf_op op, std::string_view target) {
  for (const int64_t candidate : runnable_targets()) {
    if (hwy::TargetName(candidate) == target) return find_in_families(candidate, dtype, op);
  }
  throw_invalid("there are no {} kernels that this processor runs", target);
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : runnable_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

}  // namespace rf::kernels
