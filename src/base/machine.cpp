#include "base/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>

#include "base/cancellation.hpp"
#include "base/lazy.hpp"

namespace rf {
namespace {

// sysconf would add up the separate caches of all chiplets.
CacheSizes read_cache_sizes() {
  const NoCancellation no_cancellation;
  CacheSizes sizes;
  size_t largest = 0;
  for (int index = 0;; ++index) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/", index);
    size_t kibibytes = 0;
    if (!(std::ifstream(folder + "size") >> kibibytes)) break;
    int level = 0;
    std::string type;
    std::ifstream(folder + "level") >> level;
    std::ifstream(folder + "type") >> type;
    if (kibibytes == 0 || type == "Instruction") continue;
    if (level == 1) sizes.first_level = kibibytes * kKiB;
    if (level == 2) sizes.second_level = kibibytes * kKiB;
    largest = std::max(largest, kibibytes * kKiB);
  }
  if (largest != 0) sizes.last_level = largest;
  return sizes;
}

}  // namespace

cpu_set_t allowed_cpus() {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) std::memset(&cpus, 0xFF, sizeof cpus);
  return cpus;
}

CacheSizes cache_sizes() {
  static Lazy<CacheSizes> sizes;
  return sizes.get(read_cache_sizes);
}

}  // namespace rf
