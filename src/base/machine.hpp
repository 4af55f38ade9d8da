// Facts about the processors of this host.
#pragma once

#include <sched.h>

#include <cstddef>

#include "base/sizes.hpp"

namespace rf {

// The processors that the calling thread may run on; all of them if the kernel does not say.
[[nodiscard]] cpu_set_t allowed_cpus();

inline constexpr size_t kTypicalCacheBytes = 32 * kMiB;

// The data caches that one core reaches. Sizes that the kernel does not tell stay typical.
struct CacheSizes {
  size_t first_level = 32 * kKiB;
  size_t second_level = 512 * kKiB;
  size_t last_level = kTypicalCacheBytes;
};

[[nodiscard]] CacheSizes cache_sizes();

// Tells the processor that this is a spin loop.
inline void cpu_relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
}

// Orders the stores that have bypassed the cache before later ones. Only x86 has such stores here.
inline void finish_streaming() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

inline void prefetch_for_write(const void* address) {
#ifdef __x86_64__
  // Without -mprfchw the builtin would fetch for reading.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace rf
