#include "ops/planner.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "os/cpu_quota.hpp"

namespace rf::ops {

int Planner::threads_for(int64_t bytes) const {
  // Memory is saturated long before this.
  constexpr int kMostByDefault = 32;
  const int64_t worthwhile = bytes / machine_.bytes_per_thread;
  if (worthwhile <= 1) return 1;
  if (thread_limit_ == 0) {
    thread_limit_ = machine_.threads != 0 ? machine_.threads
                                          : std::min(os::usable_processors(), kMostByDefault);
  }
  return static_cast<int>(std::min<int64_t>(worthwhile, thread_limit_));
}

kernels::AnyKernel Planner::find(const kernels::KernelKey& key) {
  if (std::ranges::find(keys_, key) == keys_.end()) {
    if (keys_.size() == kMostKernels) throw Error(RF_ERROR_INTERNAL, "a plan has too many kernels");
    keys_.push_back(key);
  }
  return machine_.kernels->find(key);
}

}  // namespace rf::ops
