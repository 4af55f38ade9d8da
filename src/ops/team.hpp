// The threads and the scratch memory of one run.
#pragma once

#include <rankfold/rankfold.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/sizes.hpp"

namespace rf::ops {

// What a plan needs in order to run.
struct Needs {
  int threads = 1;
  size_t shared_bytes = 0;
  size_t worker_bytes = 0;

  [[nodiscard]] size_t scratch_bytes() const {
    return round_up(shared_bytes, kApartBytes) + (threads * round_up(worker_bytes, kApartBytes));
  }
};

// The caller's replacement for the thread pool, if function is set.
struct ParallelFor {
  rf_parallel_for function = nullptr;
  void* context = nullptr;
  // For tests: threads are played by the caller, which runs the tasks from last to first. Real ones
  // seldom overtake each other on small tensors.
  bool backwards = false;
};

class Team {
 public:
  // Takes all the scratch at once, so that a run cannot fail for memory after it has written.
  Team(const Needs& needs, ParallelFor parallel_for);

  // Scratch is aligned to kApartBytes, and holds anything at the start of a run.
  [[nodiscard]] std::byte* shared_scratch() const { return scratch_; }
  [[nodiscard]] std::byte* worker_scratch(int worker) const {
    return scratch_ + round_up(needs_.shared_bytes, kApartBytes) +
           (worker * round_up(needs_.worker_bytes, kApartBytes));
  }

  // Calls body(task, worker) for each task in [0, count), in the default float mode, and returns
  // when all are done. Workers take the next task as they come free; tasks that overlap in time
  // have different workers. A task must not throw or wait for another, since one thread may run
  // them all.
  template <typename Body>
  void for_each(int64_t count, const Body& body) const {
    run(count, &body, [](const void* context, int64_t task, int worker) {
      (*static_cast<const Body*>(context))(task, worker);
    });
  }

  // As for_each, but stops early once a body has returned false. Returns whether none did.
  template <typename Body>
  [[nodiscard]] bool all_of(int64_t count, const Body& body) const {
    std::atomic<bool> failed = false;
    for_each(count, [&](int64_t task, int worker) {
      if (!failed.load(std::memory_order_relaxed) && !body(task, worker)) {
        failed.store(true, std::memory_order_relaxed);
      }
    });
    return !failed.load(std::memory_order_relaxed);
  }

 private:
  using Task = void (*)(const void* context, int64_t task, int worker);
  void run(int64_t count, const void* context, Task task) const;

  Needs needs_;
  ParallelFor parallel_for_;
  std::unique_ptr<std::byte[]> memory_;
  std::byte* scratch_ = nullptr;
};

// Where one of parts ranges starts, if they divide [0, total) evenly.
[[nodiscard]] inline int64_t share_start(int64_t total, int64_t parts, int64_t part) {
  return (part * (total / parts)) + std::min(part, total % parts);
}

// Calls body(begin, end, worker) for ranges that cover [0, count). Each worker has a share of its
// own, so data that stays cached between calls is found in the right core. One that is done early
// helps with the others'.
template <typename Body>
void for_each_range(const Team& team, int threads, int64_t count, const Body& body) {
  if (threads == 1) {
    return team.for_each(1, [&](int64_t /*task*/, int worker) { body(0, count, worker); });
  }
  constexpr int kMostShares = 32;
  constexpr int64_t kRangesPerThread = 16;
  struct alignas(kApartBytes) Progress {
    std::atomic<int64_t> taken = 0;
  };
  std::array<Progress, kMostShares> progress;
  const int shares = std::min(threads, kMostShares);
  const int64_t share_size = ceil_div(count, shares);
  const int64_t size = ceil_div(count, threads * kRangesPerThread);
  team.for_each(threads, [&](int64_t /*task*/, int worker) {
    for (int turn = 0; turn < shares; ++turn) {
      const int share = (worker + turn) % shares;
      const int64_t end = std::min(count, (share + 1) * share_size);
      for (;;) {
        const int64_t begin =
            (share * share_size) + progress[share].taken.fetch_add(size, std::memory_order_relaxed);
        if (begin >= end) break;
        body(begin, std::min(end, begin + size), worker);
      }
    }
  });
}

}  // namespace rf::ops
