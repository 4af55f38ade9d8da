// Ranks that disagree about a call. The timeout is long, so only the check itself can end a wait.
#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

using Mismatch = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Mismatch);

constexpr size_t kLarge = less_if_sanitized(300000);

// Whether a rank's result needs a rank that made the other call. The dissenter is the last rank.
bool depends_on_disagreement(const Call& call, int rank, int dissenter) {
  switch (call.function) {
    case kReduce:
    case kGather:
    case kGatherV:
      return rank == call.root;
    case kBroadcast:
    case kScatter:
    case kScatterV:
      return (rank == dissenter) != (call.root == dissenter);
    case kScan:
    case kExclusiveScan:
      return rank == dissenter;
    case kPermute:
      return call.shape == 0 && (rank == dissenter || rank == 0);
    default:
      return true;
  }
}

// What a message says of a call. Ranks need not share the counts of an uneven one.
std::string mention_of(const Call& call) {
  return call.is_uneven() || call.function == kPermute ? name_of(call.function) : describe(call);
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
                 {"call 3", mention_of(usual), mention_of(odd)});
    expect_ended(self.comm, RF_ERROR_MISMATCH);
    const Failure failure = failure_of(self.comm);
    EXPECT_EQ(failure.call, 3U);
    EXPECT_EQ(std::ranges::count(failure.ranks, dissenter), 1) << failure.message;
  });
}

TEST_P(Mismatch, OfCollectives) {
  for (int usual = kAllReduce; usual <= kBarrier; ++usual) {
    for (int odd = kAllReduce; odd <= kBarrier; ++odd) {
      if (usual == odd || is_skipped_if_sanitized(usual + 2 * odd + 1)) continue;
      const size_t count = (usual + odd) % 4 == 0 ? kLarge : 4;
      // Each pair meets once, and the two take turns at being the odd one.
      if ((usual < odd) == ((usual + odd) % 3 == 0)) continue;
      expect_disagreement(3, {static_cast<Function>(usual), count},
                          {static_cast<Function>(odd), count});
    }
  }
}

TEST_P(Mismatch, OfCounts) {
  size_t index = 0;
  for (const Function function :
       {kGather, kScatter, kScan, kExclusiveScan, kPermute, kReduceScatterV}) {
    expect_disagreement(3, {function, 0}, {function, 6});
    expect_disagreement(3, {function, kLarge}, {function, kLarge + 1});
  }
  for (const Function function : kBasicCollectives) {
    for (const size_t usual : {size_t{0}, size_t{4}, kLarge}) {
      for (const size_t odd : {size_t{0}, size_t{6}, size_t{2000}, kLarge + 1}) {
        if (usual == odd || is_skipped_if_sanitized(++index)) continue;
        expect_disagreement(3, {function, usual}, {function, odd});
      }
    }
  }
}

TEST_P(Mismatch, OfTypesAndOps) {
  for (const Function function : kDataCollectives) {
    for (const size_t count : {size_t{0}, size_t{2}, kLarge}) {
      if (function == kAllToAllW) continue;  // Its types belong to its blocks.
      if (count != 2 && std::ranges::count(kBasicCollectives, function) == 0) continue;
      const Call usual{function, count};
      expect_disagreement(2, usual, {function, count, RF_I32});
      expect_disagreement(2, usual, {function, 2 * count, RF_BF16});
      if (usual.reduces()) expect_disagreement(2, usual, {function, count, RF_F32, RF_MAX});
    }
  }
}

TEST_P(Mismatch, OfUserElementSizesOrPairs) {
  expect_disagreement(
      3,
      {.function = kAllReduce, .count = 4, .dtype = RF_BYTE, .op = RF_USER, .user_element_size = 3},
      {.function = kAllReduce,
       .count = 4,
       .dtype = RF_BYTE,
       .op = RF_USER,
       .user_element_size = 5});
  for (const uint64_t shape : {1, 2, 3}) {
    expect_disagreement(7, {kPermute, 4}, {.function = kPermute, .count = 4, .shape = shape});
  }
}

TEST_P(Mismatch, OfCountsWithTheSameSum) {
  run_ranks(2, [](Rank& self) {
    const std::array<size_t, 2> counts = {self.rank == 0 ? 1U : 2U, self.rank == 0 ? 2U : 1U};
    std::array<float, 3> data{};
    expect_error(rf_reduce_scatter_v(self.comm, data.data(), data.data(), counts.data(), RF_F32,
                                     RF_SUM, nullptr),
                 RF_ERROR_MISMATCH, {"call 1", "reduce_scatter_v"});
  });
}

// Only one end of the block from rank 0 to rank 2 sees it as dissent does.
void expect_dissent(Function function, size_t count, const Dissent& dissent, int dissenter) {
  SCOPED_TRACE(std::string(name_of(function)) + " of " + std::to_string(count) + ", but " +
               std::to_string(dissent.count) + " on rank " + std::to_string(dissenter));
  run_ranks(3, [&](Rank& self) {
    Call call{function, count, RF_F32, RF_SUM, function == kGatherV ? 2 : 0};
    make_good_calls(self.comm, 1);
    expect_correct(self.comm, call);  // A plan for the usual counts must not serve the odd ones.
    self.meet();
    if (self.rank == dissenter) call.dissent = dissent;
    if (self.rank == 2) {
      expect_fails(self.comm, call, RF_ERROR_MISMATCH);
    } else {
      Trial trial(self.comm, call);
      expect_correct_or(RF_ERROR_MISMATCH, trial);
    }
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH,
                 {"call 3", name_of(function), "rank 0", "count=" + std::to_string(count),
                  "count=" + std::to_string(dissent.count),
                  rf_dtype_name(dissent.dtype != 0 ? dissent.dtype : RF_F32)});
    const Failure failure = failure_of(self.comm);
    EXPECT_EQ(failure.call, 3U);
    EXPECT_EQ(std::ranges::count(failure.ranks, dissenter), 1) << failure.message;
  });
}

TEST_P(Mismatch, BetweenTheTwoEndsOfOneBlock) {
  const std::array<std::pair<size_t, size_t>, 5> counts = {
      {{4, 6}, {0, 4}, {3, kLarge}, {kLarge, kLarge + 1}, {kLarge, 0}}};
  size_t index = 0;
  for (const int dissenter : {0, 2}) {
    for (const Function function : {kAllGatherV, kGatherV, kScatterV, kAllToAllV, kAllToAllW}) {
      for (const auto& [usual, odd] : counts) {
        if (is_skipped_if_sanitized(++index)) continue;
        // An empty block has no type to report.
        if (function == kAllToAllW && usual * odd == 0) continue;
        expect_dissent(function, usual, {0, 2, odd}, dissenter);
      }
    }
    expect_dissent(kAllToAllW, 0, {0, 2, 4}, dissenter);
    expect_dissent(kAllToAllW, 4, {0, 2, 4, RF_I32}, dissenter);
    expect_dissent(kAllToAllW, 4, {0, 2, 16, RF_BYTE}, dissenter);
  }
}

// Among two ranks, this has both only send in one round and both only receive in the other.
TEST_P(Mismatch, OfRoots) {
  for (const Function function : {kReduce, kBroadcast, kGather, kGatherV, kScatter, kScatterV}) {
    for (const size_t count : {size_t{0}, size_t{4}, 8 * kLarge}) {
      if (count != 4 && std::ranges::count(kBasicCollectives, function) == 0) continue;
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
  size_t index = 0;
  for (const auto& [algorithm, protocol] : varied_settings(3)) {
    const rf_comm_options options = with_settings(algorithm, protocol);
    expect_disagreement(5, {kAllReduce, 1}, {kAllReduce, kLarge}, options);
    for (const Function function : kBasicCollectives) {
      if (kSanitized && function != kBasicCollectives.at(index)) continue;
      expect_disagreement(5, {function, kLarge / 5}, {function, kLarge / 5, RF_U32}, options);
    }
    ++index;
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
