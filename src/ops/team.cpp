#include "ops/team.hpp"

#include <algorithm>

#include "kernels/float_mode.hpp"
#include "os/huge_pages.hpp"
#include "os/thread_pool.hpp"

namespace rf::ops {

Team::Team(const Needs& needs, ParallelFor parallel_for)
    : needs_(needs), parallel_for_(parallel_for) {
  const size_t bytes = needs.scratch_bytes();
  if (bytes == 0) return;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes + kApartBytes);
  scratch_ = memory_.get() + (-reinterpret_cast<uintptr_t>(memory_.get()) % kApartBytes);
  os::ask_for_huge_pages(scratch_, bytes);
}

void Team::run(int64_t count, const void* context, Task task) const {
  const auto workers = static_cast<int32_t>(std::min<int64_t>(needs_.threads, count));
  if (workers <= 1 || parallel_for_.backwards) {
    const kernels::DefaultFloatMode mode;
    for (int64_t turn = 0; turn < count; ++turn) {
      if (workers <= 1) {
        task(context, turn, 0);
      } else {
        task(context, count - 1 - turn, static_cast<int>(turn % workers));
      }
    }
    return;
  }

  struct Job {
    int64_t count;
    const void* context;
    Task task;
    alignas(kApartBytes) std::atomic<int64_t> next;
  } job{count, context, task, 0};
  const rf_task work = [](void* address, int32_t worker) {
    Job& shared = *static_cast<Job*>(address);
    const kernels::DefaultFloatMode mode;
    for (int64_t index = 0;
         (index = shared.next.fetch_add(1, std::memory_order_relaxed)) < shared.count;) {
      shared.task(shared.context, index, worker);
    }
  };
  if (parallel_for_.function != nullptr) {
    parallel_for_.function(parallel_for_.context, workers, work, &job);
  } else {
    os::run_on_pool(workers, work, &job);
  }
}

}  // namespace rf::ops
