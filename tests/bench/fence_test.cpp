#include "bench/fence.hpp"

#include <gmock/gmock.h>

#include <latch>

#include "base/error.hpp"
#include "bench/thread_ranks.hpp"

namespace rf::bench {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Clock::time_point at(int ticks) { return Clock::time_point(Clock::duration(ticks)); }

TEST(Fence, GivesEveryRankTheSameSummaryInBackToBackExchanges) {
  on_thread_ranks(3, [](Backend& backend) {
    Fence fence(backend);
    const int rank = backend.rank();
    for (int round = 0; round < 200; ++round) {
      const Summary summary = fence.exchange(
          {.start = at(round + rank), .end = at(round + 9 - rank), .wrong = 1U << rank});
      ASSERT_EQ(summary.first_start, at(round));
      ASSERT_EQ(summary.last_start, at(round + 2));
      ASSERT_EQ(summary.last_end, at(round + 9));
      ASSERT_EQ(summary.wrong, 7U);
    }
  });
}

TEST(Fence, NamesARankThatLeft) {
  on_thread_ranks(2, [](Backend& backend) {
    Fence fence(backend);
    if (backend.rank() == 1) return;
    EXPECT_THAT([&] { fence.wait(); }, ThrowsMessage<Error>(HasSubstr("rank 1 left")));
  });
}

TEST(Fence, NamesARankThatNeverComes) {
  std::latch given_up(1);
  on_thread_ranks(2, [&](Backend& backend) {
    Fence fence(backend);
    if (backend.rank() == 1) return given_up.wait();
    EXPECT_THAT([&] { fence.wait(std::chrono::milliseconds(20)); },
                ThrowsMessage<Error>(HasSubstr("rank 1 did not reach")));
    given_up.count_down();
  });
}

}  // namespace
}  // namespace rf::bench
