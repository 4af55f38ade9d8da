// Counts and offsets beyond 32 signed bits. Each test needs a little over 4 GiB.
#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

constexpr size_t kCount = (size_t{1} << 31U) + 4099;
constexpr size_t kNeededMebibytes = 5120;

// What the kernel can spare, or a container's limit if that is lower.
size_t available_mebibytes() {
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

TEST_F(Large, AllReduceOfMoreThanTwoToThe31Elements) {
  run_ranks(
      2, [](Rank& self) { expect_correct(self.comm, {kAllReduce, kCount, RF_U8}, 0, kInPlace); });
}

TEST_F(Large, AllGatherIntoMoreThanTwoToThe31Elements) {
  run_ranks(2, [](Rank& self) {
    expect_correct(self.comm, {kAllGather, kCount / 2, RF_U8}, 0, kInPlace);
  });
}

TEST_F(Large, MessageOfMoreThanTwoToThe31Elements) {
  run_ranks(2, [](Rank& self) {
    expect_correct(self.comm,
                   self.rank == 0 ? send_to(1, kCount, RF_U8) : recv_from(0, kCount, RF_U8));
  });
}

}  // namespace
}  // namespace rf::test
