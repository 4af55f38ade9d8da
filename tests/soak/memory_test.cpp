// Memory over a long life, and under a cap.
#include <sys/resource.h>

#include <fstream>

#include "api/support/ranks.hpp"
#include "api/support/request.hpp"
#include "api/support/steps.hpp"
#include "soak/episode.hpp"

namespace rf::test {
namespace {

// Each lap makes the same calls, so the cache of plans is full after the first.
TEST(Memory, StaysFlatWhileACommunicatorLives) {
  constexpr uint64_t kSteps = 500;
  constexpr int kLaps = 20;
  // Under 8 bytes for each later call.
  constexpr int64_t kSlackBytes = 64 * kKiB;
  run_ranks(2, [](Rank& self) {
    int64_t warm = 0;
    for (int lap = 0; lap < kLaps; ++lap) {
      for (uint64_t seed = 0; seed < kSteps; ++seed) {
        const Style style = seed % 2 == 0 ? kWaited : kBlocking;
        if (!expect_correct_as(style, self.comm, *step_of(self.comm, seed), seed)) return;
      }
      expect_ok(rf_barrier(self.comm, nullptr));
      if (lap == 1) warm = heap_bytes();
    }
    EXPECT_LT(heap_bytes(), warm + kSlackBytes);
  });
}

// Gives the first status that is not RF_OK. It allocates nothing itself.
rf_status work_within(size_t spare_bytes, Rank& self, const rf_comm_options& options,
                      std::vector<float>& data) {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  const rlimit tight = {(pages * getpagesize()) + spare_bytes, usual.rlim_max};
  if (self.rank == 1) setrlimit(RLIMIT_AS, &tight);
  rf_request* request = nullptr;
  rf_call_options call{};
  call.struct_size = sizeof call;
  call.out_request = &request;
  rf_status status = self.connect(options);
  if (status == RF_OK)
    status = rf_all_reduce(self.comm, data.data(), data.data(), data.size(), RF_F32, RF_SUM, &call);
  if (status == RF_OK) status = rf_request_wait(request);
  rf_request_destroy(request);
  setrlimit(RLIMIT_AS, &usual);
  return status;
}

TEST(Memory, CapIsASystemErrorAndNoCrash) {
  size_t refusals = 0;
  for (bool has_worked = false; !has_worked; ++refusals) {
    ASSERT_LT(refusals, 200);
    const Shared<std::atomic<rf_status>> outcome;
    run_unconnected_ranks(2, [&](Rank& self) {
      std::vector<float> data(kMiB, 1);
      // A rank that could not even begin has no way to tell the other.
      rf_comm_options options = with_timeout();
      options.on_wait_context = &*outcome;
      options.on_wait = [](void* poor) { return static_cast<std::atomic<int>*>(poor)->load(); };
      const rf_status status = work_within(refusals * kMiB / 2, self, options, data);
      if (self.rank == 1 && status != RF_OK) expect_error(status, RF_ERROR_SYSTEM);
      if (self.rank == 1) *outcome = status;
      EXPECT_TRUE(status != RF_OK || data == std::vector<float>(kMiB, 2));
    });
    ASSERT_FALSE(HasFailure()) << refusals * 512 << " KiB to spare";
    has_worked = *outcome == RF_OK;
  }
  EXPECT_GT(refusals, 1);
}

}  // namespace
}  // namespace rf::test
