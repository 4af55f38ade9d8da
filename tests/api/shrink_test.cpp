// Shrinking among ranks that are all alive.
#include "api/support/shrink.hpp"

#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace rf::test {
namespace {

using Shrink = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Shrink);

TEST_P(Shrink, OfAHealthyCommunicatorKeepsEveryRank) {
  for (const int size : {1, 4}) {
    run_ranks(size, [](Rank& self) {
      rf_comm* handle = nullptr;
      expect_ok(rf_comm_shrink(self.comm, nullptr, &handle));
      const Comm shrunk(handle);
      expect_ended(self.comm, RF_ERROR_ABORTED);
      self.leave();
      std::vector<int> everyone(self.size);
      std::iota(everyone.begin(), everyone.end(), 0);
      expect_members(self, shrunk, everyone);
    });
  }
}

TEST_P(Shrink, InterruptsRanksThatAreBlocked) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 1) {
      self.await_others_blocked();
    } else {
      expect_fails(self.comm, {kAllReduce, 300000}, RF_ERROR_ABORTED, {"rank 1"});
    }
    expect_members(self, expect_shrink(self.comm, RF_OK), {0, 1, 2});
  });
}

TEST_P(Shrink, AfterAMismatchCountsCallsAfresh) {
  run_ranks(3, [](Rank& self) {
    const Call call{kAllReduce, self.rank == 1 ? 300000U : 4U};
    make_good_calls(self.comm, 5);
    self.meet();
    expect_fails(self.comm, call, RF_ERROR_MISMATCH, {"call 6"});
    const Comm second = expect_shrink(self.comm, RF_OK);
    expect_ended(self.comm, RF_ERROR_MISMATCH);
    ASSERT_TRUE(second != nullptr);
    expect_fails(second.get(), call, RF_ERROR_MISMATCH, {"call 1"});
    expect_members(self, expect_shrink(second.get(), RF_OK), {0, 1, 2});
  });
}

TEST_P(Shrink, AfterATimeoutGoesOnWithoutTheLatecomer) {
  run_ranks(4, [](Rank& self) {
    if (self.rank == 0) {
      self.meet();
      self.meet();
      expect_shrink(self.comm, RF_ERROR_EXCLUDED, {.allow_minority = true});
      self.meet();
      return;
    }
    expect_error(Trial(self.comm, {kBarrier}).run(kShortTimeout), RF_ERROR_TIMEOUT);
    self.meet();
    const Comm shrunk = expect_shrink(self.comm, RF_OK, {.timeout_seconds = kModerateTimeout});
    self.meet();
    self.meet();
    expect_members(self, shrunk, {1, 2, 3});
  });
}

TEST_P(Shrink, DoesNotWaitForAnExcludedRank) {
  run_ranks(4, [](Rank& self) {
    if (self.rank != 1) {
      expect_members(self, expect_shrink(self.comm, RF_OK, {.exclude = {1}}), {0, 2, 3});
      return self.leave();
    }
    for (const int peer : {0, 2, 3}) self.await_end(peer);
    expect_one_of(rf_barrier(self.comm, nullptr), {RF_ERROR_ABORTED, RF_ERROR_EXCLUDED});
    expect_shrink(self.comm, RF_ERROR_EXCLUDED);
  });
}

TEST_P(Shrink, LeavesOutEveryRankThatAnyCallerLists) {
  run_ranks(7, [](Rank& self) {
    const std::array<std::vector<int32_t>, 7> lists = {{{}, {0}, {}, {}, {3, 3}, {5}, {}}};
    const bool stays = self.rank != 0 && self.rank != 3 && self.rank != 5;
    const Comm shrunk = expect_shrink(self.comm, stays ? RF_OK : RF_ERROR_EXCLUDED,
                                      {.exclude = lists.at(self.rank)});
    if (stays) expect_members(self, shrunk, {1, 2, 4, 6});
  });
}

TEST_P(Shrink, HalfOfTheLiveRanksIsNoQuorum) {
  run_ranks(4, [](Rank& self) {
    if (self.rank % 2 == 0) {
      expect_shrink(self.comm, RF_ERROR_NO_QUORUM, {.timeout_seconds = kShortTimeout});
    }
  });
}

TEST_P(Shrink, MinorityGoesOnIfAllowed) {
  run_ranks(5, [](Rank& self) {
    if (self.rank < 3) return;
    const ShrinkRequest request{.timeout_seconds = kModerateTimeout, .allow_minority = true};
    expect_members(self, expect_shrink(self.comm, RF_OK, request), {3, 4});
  });
}

TEST_P(Shrink, RanksThatLeftDoNotCountAgainstTheQuorum) {
  run_ranks(4, [](Rank& self) {
    if (self.rank != 2) return self.leave();
    expect_members(self, expect_shrink(self.comm, RF_OK), {2});
  });
}

TEST_P(Shrink, RepeatsDownToOneRank) {
  run_ranks(6, [](Rank& self) {
    std::vector<int> members = {0, 1, 2, 3, 4, 5};
    Comm comm(std::exchange(self.comm, nullptr));
    for (const int leaver : {0, 3, 5, 1, 2}) {
      if (self.rank == leaver) return;
      expect_one_of(rf_barrier(comm.get(), nullptr), {RF_ERROR_PEER_LOST, RF_ERROR_ABORTED});
      comm = expect_shrink(comm.get(), RF_OK);
      std::erase(members, leaver);
      expect_members(self, comm, members);
      self.meet();
    }
  });
}

TEST_P(Shrink, RefusesBadOptionsAndLeavesTheCommunicatorUsable) {
  run_ranks(2, [](Rank& self) {
    const auto expect_refused = [&](const rf_shrink_options& options, const char* argument) {
      rf_comm* shrunk = nullptr;
      expect_error(rf_comm_shrink(self.comm, &options, &shrunk), RF_ERROR_INVALID_ARGUMENT,
                   {argument});
      EXPECT_TRUE(shrunk == nullptr);
    };
    std::array<rf_shrink_options, 2> options{};
    options[0].struct_size = sizeof options[0];
    options[0].exclude_count = 1;
    expect_refused(options[0], "exclude");
    for (const int32_t rank : {-1, 2}) {
      options[0].exclude = &rank;
      expect_refused(options[0], "exclude");
    }
    options = {};
    options[0].struct_size = sizeof options[0];
    options[0].timeout_seconds = -2;
    expect_refused(options[0], "timeout_seconds");
    options[0].timeout_seconds = 0;
    options[0].reserved = 1;
    expect_refused(options[0], "reserved");
    options = {};
    options[0].struct_size = sizeof options;
    options[1].reserved = 1;
    expect_refused(options[0], "options");
    expect_usable(self.comm);
  });
}

TEST_P(Shrink, OfTwoCommunicatorsWithOneIdNeverMixesThem) {
  run_unconnected_ranks(4, [](Rank& self) {
    for (int round = 0; round < 20; ++round) {
      const Comm first = join(self.id, self.rank, self.size);
      const Comm second = join(self.id, self.rank, self.size);
      const bool low = self.rank < 2;
      self.meet();
      const Comm half = expect_shrink(
          (low ? first : second).get(), RF_OK,
          {.exclude = low ? std::vector{2, 3} : std::vector{0, 1}, .allow_minority = true});
      expect_members(self, half, low ? std::vector{0, 1} : std::vector{2, 3});
      self.meet();
    }
  });
}

}  // namespace
}  // namespace rf::test
