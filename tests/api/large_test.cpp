// Counts and offsets beyond 32 signed bits. Each test needs a little over 4 GiB.
#include "api/support/large.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

constexpr size_t kCount = (size_t{1} << 31U) + 4099;

TEST_F(Large, AllReduceOfMoreThanTwoToThe31Elements) {
  run_ranks(
      2, [](Rank& self) { expect_correct(self.comm, {kAllReduce, kCount, RF_U8}, 0, kInPlace); });
}

TEST_F(Large, AllGatherIntoMoreThanTwoToThe31Elements) {
  run_ranks(2, [](Rank& self) {
    expect_correct(self.comm, {kAllGather, kCount / 2, RF_U8}, 0, kInPlace);
  });
}

TEST_F(Large, UnevenBlockBeyondTwoToThe31Elements) {
  run_ranks(2, [](Rank& self) {
    Call call{kAllGatherV, 5, RF_U8};
    call.dissent = {.sender = 0, .count = kCount};  // Both ranks see it so.
    expect_correct(self.comm, call, 0, kInPlace);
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
