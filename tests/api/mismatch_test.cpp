// Ranks that disagree about a call. The timeout is long, so only the check itself can end a wait.
#include <algorithm>
#include <string>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

using Mismatch = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Mismatch);

constexpr size_t kLarge = 300000;

// Whether a rank's result needs a rank that made the other call.
bool depends_on_disagreement(const Call& call, int rank, int dissenter) {
  if (call.function == kReduce) return rank == call.root;
  if (call.function == kBroadcast) return (rank == dissenter) != (call.root == dissenter);
  return true;
}

// Call 3 of the last rank differs from the others'.
void expect_disagreement(int size, const Call& usual, const Call& odd,
                         const rf_comm_options& options = with_timeout()) {
  SCOPED_TRACE(describe(usual) + " against " + describe(odd));
  const int dissenter = size - 1;
  run_ranks(size, options, [&](Rank& self) {
    make_good_calls(self.comm, 2);
    self.meet();
    const Call& call = self.rank == dissenter ? odd : usual;
    if (depends_on_disagreement(call, self.rank, dissenter)) {
      expect_fails(self.comm, call, RF_ERROR_MISMATCH);
    } else {
      Trial trial(self.comm, call);
      expect_correct_or(RF_ERROR_MISMATCH, trial);
    }
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH,
                 {"call 3", describe(usual), describe(odd)});
    expect_ended(self.comm, RF_ERROR_MISMATCH);
    const Failure failure = failure_of(self.comm);
    EXPECT_EQ(failure.call, 3U);
    EXPECT_EQ(std::ranges::count(failure.ranks, dissenter), 1) << failure.message;
  });
}

TEST_P(Mismatch, OfCollectives) {
  for (int usual = kAllReduce; usual <= kBarrier; ++usual) {
    for (int odd = kAllReduce; odd <= kBarrier; ++odd) {
      if (usual == odd) continue;
      for (const size_t count : {size_t{4}, kLarge}) {
        expect_disagreement(3, {static_cast<Function>(usual), count},
                            {static_cast<Function>(odd), count});
      }
    }
  }
}

TEST_P(Mismatch, OfCounts) {
  for (const Function function : kDataCollectives) {
    for (const size_t usual : {size_t{0}, size_t{4}, kLarge}) {
      for (const size_t odd : {size_t{0}, size_t{6}, size_t{2000}, kLarge + 1}) {
        if (usual != odd) expect_disagreement(3, {function, usual}, {function, odd});
      }
    }
  }
}

TEST_P(Mismatch, OfTypesAndOps) {
  for (const Function function : kDataCollectives) {
    for (const size_t count : {size_t{0}, size_t{2}, kLarge}) {
      const Call usual{function, count};
      expect_disagreement(2, usual, {function, count, RF_I32});
      expect_disagreement(2, usual, {function, 2 * count, RF_BF16});
      if (usual.reduces()) expect_disagreement(2, usual, {function, count, RF_F32, RF_MAX});
    }
  }
}

// Among two ranks, this has both only send in one round and both only receive in the other.
TEST_P(Mismatch, OfRoots) {
  for (const Function function : {kReduce, kBroadcast}) {
    for (const size_t count : {size_t{0}, size_t{4}, 8 * kLarge}) {
      for (const int size : {2, 4}) {
        const Call first{function, count, RF_F32, RF_SUM, 0};
        const Call last{function, count, RF_F32, RF_SUM, size - 1};
        expect_disagreement(size, first, last);
        expect_disagreement(size, last, first);
      }
    }
  }
}

TEST_P(Mismatch, UnderEverySetting) {
  for (const char* algorithm : kAlgorithms) {
    for (const char* protocol : kProtocols) {
      const rf_comm_options options = with_settings(algorithm, protocol);
      expect_disagreement(5, {kAllReduce, 1}, {kAllReduce, kLarge}, options);
      expect_disagreement(5, {kAllReduce, kLarge}, {kAllReduce, kLarge, RF_U32}, options);
    }
  }
}

TEST_P(Mismatch, IsFoundWithNoTimeoutAtAll) {
  expect_disagreement(16, {kAllReduce, 4}, {kBarrier}, with_timeout(RF_NO_TIMEOUT));
}

TEST_P(Mismatch, MessageNamesTheCallTheRanksAndBothValues) {
  run_ranks(2, [](Rank& self) {
    make_good_calls(self.comm, 16);
    expect_fails(self.comm, {kAllReduce, self.rank == 0 ? 4U : 6U}, RF_ERROR_MISMATCH);
    EXPECT_STREQ(rf_last_error(),
                 "call 17: rank 0 called all_reduce(count=4, f32, sum), "
                 "rank 1 called all_reduce(count=6, f32, sum)");
  });
}

TEST_P(Mismatch, MessageGroupsTheRanksThatAgree) {
  run_ranks(4, [](Rank& self) {
    if (self.rank == 3) self.await_others_blocked();
    const Call call = self.rank == 3 ? Call{kReduce, 4, RF_I8, RF_MAX, 3} : Call{kAllGather, 4};
    expect_fails(self.comm, call, RF_ERROR_MISMATCH);
    EXPECT_STREQ(rf_last_error(),
                 "call 1: ranks 0-2 called all_gather(count=4, f32), "
                 "rank 3 called reduce(count=4, i8, max, root=3)");
  });
}

TEST_P(Mismatch, IsNotTurnedIntoALossByRanksThatLeave) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) self.await_others_blocked();
    expect_fails(self.comm, {kAllReduce, self.rank == 0 ? 4U : 6U}, RF_ERROR_MISMATCH, {"call 1"});
    self.leave();
  });
}

TEST_P(Mismatch, RootThatRanAheadLearnsAtFinalize) {
  for (const int later_calls : {0, 3, 500}) {
    run_ranks(2, [&](Rank& self) {
      if (self.rank == 1) {
        self.await_blocked(0);
        expect_fails(self.comm, {kBroadcast, 6}, RF_ERROR_MISMATCH);
      }
      for (int call = 0; self.rank == 0 && call <= later_calls; ++call) {
        Trial trial(self.comm, {kBroadcast, call == 0 ? 4U : 6U});
        expect_correct_or(RF_ERROR_MISMATCH, trial);
      }
      expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH,
                   {"call 1", "count=4", "count=6"});
    });
  }
}

TEST_P(Mismatch, RanksThatEachOnlySendLearnAtFinalize) {
  for (const Function function : {kBroadcast, kReduce}) {
    for (const int calls : {1, 500}) {
      run_ranks(2, [&](Rank& self) {
        const int root = function == kBroadcast ? self.rank : 1 - self.rank;
        for (int call = 0; call < calls; ++call) {
          Trial trial(self.comm, {function, 4, RF_F32, RF_SUM, root});
          expect_correct_or(RF_ERROR_MISMATCH, trial);
        }
        expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH,
                     {"call 1", "root=0", "root=1"});
      });
    }
  }
}

// Later calls that agree must not bury the one that did not.
TEST_P(Mismatch, ThatNoRankDependedOnIsStillReported) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, {kBroadcast, 4, RF_F32, RF_SUM, self.rank});
    expect_correct_or(RF_ERROR_MISMATCH, trial);
    for (int call = 0; call < 500; ++call) {
      Trial later(self.comm, {kAllReduce, 4}, call);
      expect_correct_or(RF_ERROR_MISMATCH, later);
    }
    expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH, {"call 1"});
  });
}

using Refusal = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Refusal);

void make_refused_call(rf_comm* comm) {
  expect_error(rf_all_reduce(comm, nullptr, nullptr, 4, RF_F32, RF_SUM, nullptr),
               RF_ERROR_INVALID_ARGUMENT);
}

TEST_P(Refusal, OnOneRankIsAMismatchForTheOthers) {
  for (const size_t count : {size_t{4}, kLarge}) {
    run_ranks(3, [&](Rank& self) {
      make_good_calls(self.comm, 4);
      self.meet();
      if (self.rank == 1) {
        self.await_others_blocked();
        make_refused_call(self.comm);
      } else {
        expect_fails(self.comm, {kAllReduce, count}, RF_ERROR_MISMATCH, {"call 5", "rank 1"});
        EXPECT_EQ(std::ranges::count(failure_of(self.comm).ranks, 1), 1);
      }
      self.meet();
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH, {"call 5"});
    });
  }
}

TEST_P(Refusal, KeepsARetryFromPairingWithTheOthersCall) {
  for (const int first : {0, 1}) {
    run_ranks(2, [&](Rank& self) {
      if (self.rank != first) self.await_blocked(first);
      if (self.rank == 1) make_refused_call(self.comm);
      expect_fails(self.comm, {kAllReduce, 4}, RF_ERROR_MISMATCH, {"call 1", "rank 1"});
    });
  }
}

TEST_P(Refusal, OnAllRanksTakesANumberAndLeavesTheCommunicatorUsable) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) self.await_others_blocked();
    for (int call = 0; call < 100; ++call) {
      if (self.rank == 0) {
        expect_fails(self.comm, {kBroadcast, 9, RF_U8, RF_SUM, 3}, RF_ERROR_INVALID_ARGUMENT);
      } else {
        make_refused_call(self.comm);
      }
    }
    make_good_calls(self.comm, 1);
    EXPECT_EQ(failure_of(self.comm).status, RF_OK);
    self.meet();
    expect_fails(self.comm, {kAllReduce, self.rank == 0 ? 4U : 6U}, RF_ERROR_MISMATCH,
                 {"call 102"});
  });
}

}  // namespace
}  // namespace rf::test
