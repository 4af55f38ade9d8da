// What a variant knows about the machine while it plans, and where it finds its kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/inline_vector.hpp"
#include "base/machine.hpp"
#include "kernels/indexed/kernel_list.hpp"
#include "ops/kernel_table.hpp"
#include "ops/team.hpp"

namespace rf::ops {

// Scratch is at most this for each thread, plus a scatter's allowance.
inline constexpr size_t kFixedScratchBytes = 2 * kMiB;

// Tests shrink these, so that small tensors take the paths of large ones.
struct Machine {
  const KernelTable* kernels = &KernelTable::best();
  CacheSizes caches = cache_sizes();
  // The most threads to use, or 0 for as many as the calling thread has processors.
  int threads = 0;
  // The least memory traffic that pays for another thread.
  int64_t bytes_per_thread = 256 * kKiB;
  // The largest position or offset that is kept in 32 bits.
  int64_t largest_short_offset = std::numeric_limits<int32_t>::max();
};

inline constexpr size_t kMostKernels = 12;
using KernelKeys = InlineVector<kernels::KernelKey, kMostKernels>;

class Planner {
 public:
  explicit Planner(const Machine& machine) : machine_(machine) {}

  [[nodiscard]] const Machine& machine() const { return machine_; }

  // How many threads are worth their cost for work that takes as long as moving these bytes.
  [[nodiscard]] int threads_for(int64_t bytes) const;

  [[nodiscard]] uint8_t offset_bits(int64_t largest) const {
    return largest <= machine_.largest_short_offset ? 32 : 64;
  }

  // Ask only for kernels that the plan may run: the keys are what tests and `explain` see.
  template <typename Function>
  [[nodiscard]] Function* kernel(kernels::Routine<Function> routine, kernels::KernelTraits traits) {
    return reinterpret_cast<Function*>(find({traits, routine.name}));
  }

  [[nodiscard]] bool has_counted_threads() const { return thread_limit_ != 0; }
  [[nodiscard]] const KernelKeys& keys() const { return keys_; }

  // The variant fills this in.
  Needs needs;

 private:
  [[nodiscard]] kernels::AnyKernel find(const kernels::KernelKey& key);

  Machine machine_;
  KernelKeys keys_;
  mutable int thread_limit_ = 0;  // Found on first need, since that takes a system call.
};

}  // namespace rf::ops
