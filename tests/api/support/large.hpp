// The fixture of tests that need gigabytes.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace rf::test {

inline constexpr size_t kNeededMebibytes = 5120;

// What the kernel can spare, or a container's limit if that is lower.
inline size_t available_mebibytes() {
  size_t available = SIZE_MAX;
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (size_t kib = 0; word == "MemAvailable:" && meminfo >> kib) available = kib >> 10U;
  }
  std::ifstream limit("/sys/fs/cgroup/memory.max");
  if (size_t bytes = 0; limit >> bytes) available = std::min(available, bytes >> 20U);
  return available;
}

class Large : public testing::Test {
 protected:
  void SetUp() override {
    if (const size_t available = available_mebibytes(); available < kNeededMebibytes) {
      GTEST_SKIP() << "needs " << kNeededMebibytes << " MiB of memory; " << available
                   << " MiB are available";
    }
  }
};

}  // namespace rf::test
