#include "base/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace rf {

cpu_set_t allowed_cpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) std::memset(&cpus, 0xFF, sizeof cpus);
  return cpus;
}

// sysconf would add up the separate caches of all chiplets.
size_t last_level_cache_bytes() {
  size_t largest = 0;
  for (int index = 0;; ++index) {
    std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index));
    size_t kibibytes = 0;
    if (!(file >> kibibytes)) break;
    largest = std::max(largest, kibibytes * kKiB);
  }
  return largest == 0 ? kTypicalCacheBytes : largest;
}

}  // namespace rf
