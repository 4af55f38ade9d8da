#include "kernels/targets.hpp"

#include <hwy/targets.h>

#include "base/error.hpp"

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

}  // namespace

int64_t best_target() {
  const std::vector<int64_t> targets = runnable_targets();
  if (targets.empty()) {
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("rankfold needs {} instructions, which this processor lacks",
                            hwy::TargetName(HWY_STATIC_TARGET)));
  }
  return targets.front();
}

int64_t find_target(std::string_view name) {
  for (const int64_t target : runnable_targets()) {
    if (hwy::TargetName(target) == name) return target;
  }
  throw_invalid("there are no {} kernels that this processor runs", name);
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : runnable_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

}  // namespace rf::kernels
