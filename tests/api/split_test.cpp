// Splitting and duplicating communicators.
#include <malloc.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/process_state.hpp"
#include "api/support/processes_only.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

using Split = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Split);
using SplitProcesses = EitherLauncher;
RUN_WITH_PROCESSES_ONLY(SplitProcesses);

Comm split(rf_comm* comm, int color, int key = 0, const rf_comm_options* options = nullptr,
           Where where = Where::current()) {
  rf_comm* child = comm;
  if (!expect_ok(rf_comm_split(comm, color, key, options, &child), where)) return nullptr;
  return Comm(child);
}

Comm duplicate(rf_comm* comm, const rf_comm_options* options = nullptr,
               Where where = Where::current()) {
  rf_comm* child = nullptr;
  expect_ok(rf_comm_dup(comm, options, &child), where);
  return Comm(child);
}

void expect_split_fails(rf_comm* comm, const rf_comm_options* options, rf_status expected,
                        Phrases phrases, Where where = Where::current()) {
  rf_comm* child = comm;
  expect_error(rf_comm_split(comm, 7, -rf_comm_rank(comm), options, &child), expected, phrases,
               where);
  EXPECT_EQ(child, nullptr);
}

TEST_P(Split, OrdersByKeyAndThenByRank) {
  struct Case {
    std::array<int, 5> colors;
    std::array<int, 5> keys;
    std::vector<std::vector<int>> children;
  };
  const std::vector<Case> cases = {
      {{0, 1, 0, 1, 0}, {}, {{0, 2, 4}, {1, 3}}},
      {{9, 9, 9, 9, 9}, {INT32_MAX, 2, INT32_MIN, 2, -1}, {{2, 4, 1, 3, 0}}},
      {{-1, INT32_MAX, INT32_MIN, INT32_MAX, 0}, {0, 1, 0, 0, 0}, {{3, 1}, {4}}},
      {{-1, -1, -1, -1, -1}, {}, {}},
  };
  run_ranks(5, [&](Rank& self) {
    for (const Case& each : cases) {
      const Comm child = split(self.comm, each.colors[self.rank], each.keys[self.rank]);
      EXPECT_EQ(child == nullptr, each.colors[self.rank] < 0);
      for (const std::vector<int>& members : each.children) {
        if (std::ranges::count(members, self.rank) != 0) expect_members(self, child, members);
      }
    }
    expect_members(self, duplicate(self.comm), {0, 1, 2, 3, 4});
    expect_usable(self.comm);
  });
  run_ranks(1, [](Rank& self) {
    expect_members(self, split(self.comm, 3), {0});
    expect_members(self, duplicate(self.comm), {0});
    EXPECT_EQ(split(self.comm, -1), nullptr);
  });
}

TEST_P(Split, ChildOutlivesItsParentAndCanBeSplitAndShrunk) {
  run_ranks(5, [](Rank& self) {
    Comm reversed = split(self.comm, 0, -self.rank);
    self.leave();
    expect_members(self, reversed, {4, 3, 2, 1, 0});
    const Comm child = split(reversed.get(), self.rank == 2 ? -1 : 0);
    reversed.reset();
    if (self.rank == 2) return;
    expect_members(self, child, {4, 3, 1, 0});
    // The shrink would interrupt a rank that is still checking.
    self.meet();
    if (self.rank == 3) return;
    const Comm shrunk = expect_shrink(child.get(), RF_OK, {.exclude = {1}});
    expect_members(self, shrunk, {4, 1, 0});
    const Comm last = duplicate(shrunk.get());
    if (self.rank == 4) expect_ok(rf_comm_abort(last.get()));
    expect_error(rf_barrier(last.get(), nullptr), RF_ERROR_ABORTED);
    EXPECT_EQ(failure_of(last.get()).message,
              "rank 0 aborted the communicator (in the original communicator, rank 0 is rank 4)");
    expect_ended_by(last.get(), RF_ERROR_ABORTED, {0});
    expect_members(self, shrunk, {4, 1, 0});
  });
}

TEST_P(Split, OptionsDefaultToTheParents) {
  rf_comm_options parents = with_timeout(kModerateTimeout);
  parents.protocol = "ll";
  run_ranks(2, parents, [](Rank& self) {
    rf_comm_options options = with_timeout(0);
    // Naming what the other rank inherits is no disagreement.
    if (self.rank == 0) options.protocol = "ll";
    const Comm inherited = duplicate(self.comm, &options);
    options = with_timeout(self.rank == 0 ? 0.25 : kLongTimeout);
    const Comm own = duplicate(self.comm, &options);
    if (self.rank == 0) {
      expect_error(rf_barrier(inherited.get(), nullptr), RF_ERROR_TIMEOUT, {"after 1 s"});
      expect_error(rf_barrier(own.get(), nullptr), RF_ERROR_TIMEOUT, {"after 0.25 s"});
    }
    self.meet();
  });
}

TEST_P(Split, BadArgumentsTakeACallNumber) {
  run_ranks(2, [](Rank& self) {
    const rf_comm_options bad = with_settings(nullptr, "carrier_pigeon");
    rf_comm* child = nullptr;
    expect_error(rf_comm_dup(nullptr, nullptr, &child), RF_ERROR_INVALID_ARGUMENT, {"comm"});
    expect_error(rf_comm_dup(self.comm, nullptr, nullptr), RF_ERROR_INVALID_ARGUMENT, {"out_comm"});
    expect_split_fails(self.comm, &bad, RF_ERROR_INVALID_ARGUMENT, {"carrier_pigeon"});
    expect_members(self, duplicate(self.comm), {0, 1});
    if (self.rank == 1) {
      expect_split_fails(self.comm, &bad, RF_ERROR_INVALID_ARGUMENT, {"options.protocol"});
    } else {
      expect_split_fails(self.comm, nullptr, RF_ERROR_MISMATCH,
                         {"call 4", "comm_split", "refused"});
    }
  });
}

TEST_P(Split, DisagreementsEndTheParent) {
  run_ranks(3, [](Rank& self) {
    const rf_comm_options options = with_settings(nullptr, self.rank == 0 ? "ll" : "simple");
    // The ranks are reversed.
    expect_split_fails(self.comm, &options, RF_ERROR_MISMATCH,
                       {"call 1", "color 7", "rank 2 is rank 0", "protocol", "ll", "simple"});
    expect_ended_by(self.comm, RF_ERROR_MISMATCH, {0});
  });
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) {
      expect_split_fails(self.comm, nullptr, RF_ERROR_MISMATCH, {"comm_split", "barrier"});
    } else {
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH, {"comm_split"});
    }
  });
}

TEST_P(Split, AbortEndsASplitButNoOtherCommunicator) {
  run_ranks(3, [](Rank& self) {
    const Comm sibling = duplicate(self.comm);
    if (self.rank == 1) {
      self.await_others_blocked();
      expect_ok(rf_comm_abort(self.comm));
    }
    expect_split_fails(self.comm, nullptr, RF_ERROR_ABORTED, {"rank 1"});
    expect_members(self, sibling, {0, 1, 2});
  });
}

TEST_P(Split, CommunicatorsWorkFromSeveralThreadsAtOnce) {
  run_ranks(3, [](Rank& self) {
    std::array<Comm, 3> comms;
    for (Comm& comm : comms) comm = duplicate(self.comm);
    std::vector<std::jthread> threads;
    threads.reserve(comms.size());
    for (size_t index = 0; index < comms.size(); ++index) {
      threads.emplace_back([&, index] {
        for (size_t round = 0; round < less_if_sanitized(12U); ++round) {
          const Comm child =
              split(comms[index].get(), self.rank == static_cast<int>(index) ? 0 : 1);
          expect_correct(child.get(), {kAllGather, 1 + index}, round);
          expect_correct(comms[index].get(), {kAllReduce, 1 + 3000 * index}, round);
        }
      });
    }
  });
}

TEST_P(Split, OneThreadSplitsForSeveralRanksInAGroup) {
  run_unconnected_ranks(1, [](Rank& self) {
    constexpr int kRanks = 3;
    std::array<std::array<rf_comm*, 3>, kRanks> comms{};
    const rf_comm_options options = with_timeout();
    expect_ok(rf_group_start());
    for (int rank = 0; rank < kRanks; ++rank) {
      expect_ok(create(&self.id, rank, kRanks, options, comms[rank].data()));
    }
    ASSERT_TRUE(expect_ok(rf_group_end(nullptr)));
    expect_ok(rf_group_start());
    for (int rank = 0; rank < kRanks; ++rank) {
      auto& [parent, child, copy] = comms[rank];
      expect_ok(rf_comm_split(parent, rank == 1 ? -1 : 0, -rank, nullptr, &child));
      expect_ok(rf_comm_dup(parent, nullptr, &copy));
    }
    ASSERT_TRUE(expect_ok(rf_group_end(nullptr)));
    for (int rank = 0; rank < kRanks; ++rank) {
      EXPECT_EQ(rf_comm_rank(comms[rank][1]), (std::array{1, -1, 0}[rank]));
      EXPECT_EQ(rf_comm_rank(comms[rank][2]), rank);
      std::ranges::for_each(comms[rank], rf_comm_destroy);
    }
  });
}

// A split waits only for the members on the caller's own host. So where there are others, the loss
// of a member may show only at the first call. Gives the communicator that has failed.
rf_comm* expect_failure_by_first_call(const Rank& self, rf_status status, rf_comm* child,
                                      std::initializer_list<rf_status> allowed) {
  const bool is_deferred = status == RF_OK && wiring().uses_network();
  expect_one_of(is_deferred ? rf_barrier(child, nullptr) : status, allowed);
  return is_deferred ? child : self.comm;
}

// With a negative sign, the child has the ranks in reverse.
void expect_split_to_lose_rank_0(const Rank& self, int sign, rf_status expected) {
  const rf_comm_options options =
      with_timeout(expected == RF_ERROR_TIMEOUT ? kModerateTimeout : kLongTimeout);
  rf_comm* child = nullptr;
  const rf_status status = rf_comm_split(self.comm, 0, sign * self.rank, &options, &child);
  const Comm owner(child);
  if (!wiring().uses_network()) {
    expect_error(status, expected, {"call 1", "comm_split", "rank 0"});
    expect_ended_by(self.comm, expected, {0});
  } else if (self.rank != 0) {
    rf_comm* failed = expect_failure_by_first_call(self, status, child, {expected});
    expect_ended_by(failed, expected, {failed == child && sign < 0 ? 2 : 0});
  }
}

TEST_P(SplitProcesses, RankThatIsLostInsideASplitIsNamed) {
  for (const int sign : {1, -1}) {
    for (const bool is_killed : {true, false}) {
      const Shared<std::atomic<bool>> has_stopped;
      const Shared<std::atomic<bool>> has_judged;
      run_ranks(3, with_settings("one_shot", nullptr), [&](Rank& self) {
        // Rank 0 has given its color when it is stopped, so the others wait for it in the join.
        if (self.rank == 1) {
          self.await_blocked(0);
          self.stop(0);
          *has_stopped = true;
        }
        if (self.rank != 0) self.await([&] { return has_stopped->load(); });
        std::jthread killer;
        if (self.rank == 1 && is_killed) {
          killer = std::jthread([&] {
            self.await_blocked(2);
            self.kill(0);
          });
        }
        expect_split_to_lose_rank_0(self, sign, is_killed ? RF_ERROR_PEER_LOST : RF_ERROR_TIMEOUT);
        if (self.rank == 2) *has_judged = true;
        if (self.rank == 1 && !is_killed) {
          self.await([&] { return has_judged->load(); });
          self.resume(0);
        }
      });
    }
  }
}

TEST_P(SplitProcesses, RankThatCannotJoinIsNamedOnOtherHosts) {
  if (!wiring().uses_network()) GTEST_SKIP() << "there are no other hosts";
  for (const int victim : {0, 2}) {
    run_ranks(3, [&](Rank& self) {
      if (self.rank == victim) forbid_system_call(SYS_eventfd2);
      rf_comm* child = nullptr;
      const rf_status status = rf_comm_dup(self.comm, nullptr, &child);
      const Comm owner(child);
      rf_comm* failed = expect_failure_by_first_call(
          self, status, child, {self.rank == victim ? RF_ERROR_SYSTEM : RF_ERROR_PEER_LOST});
      EXPECT_EQ(failure_of(failed).ranks, std::vector{victim}) << failure_of(failed).message;
    });
  }
}

TEST_P(SplitProcesses, RankThatCannotJoinIsNamed) {
  if (wiring().uses_network()) GTEST_SKIP() << "the network raises a limit that it runs into";
  if (kSanitized) GTEST_SKIP() << "UBSan needs a pipe of its own to check a virtual call";
  for (const int victim : {0, 2}) {
    run_ranks(3, [&](Rank& self) {
      rlimit limit{};
      getrlimit(RLIMIT_NOFILE, &limit);
      const rlimit none{0, limit.rlim_max};
      if (self.rank == victim) setrlimit(RLIMIT_NOFILE, &none);
      rf_comm* child = nullptr;
      const rf_status status = rf_comm_dup(self.comm, nullptr, &child);
      setrlimit(RLIMIT_NOFILE, &limit);
      expect_error(status, RF_ERROR_SYSTEM, {"comm_split", "Too many open files"});
      expect_ended_by(self.comm, RF_ERROR_SYSTEM, {victim});
    });
  }
}

TEST_P(SplitProcesses, LostProcessIsReportedWhereverItIsAMember) {
  run_ranks(4, [](Rank& self) {
    const Comm copy = duplicate(self.comm);
    const Comm row = split(self.comm, self.rank / 2);
    const Comm column = split(self.comm, self.rank % 2, -self.rank);
    self.meet();
    if (self.rank == 3) self.kill(3);
    for (rf_comm* comm : {self.comm, copy.get()}) {
      expect_error(rf_barrier(comm, nullptr), RF_ERROR_PEER_LOST, {"rank 3"});
    }
    if (self.rank == 2) {
      expect_error(rf_barrier(row.get(), nullptr), RF_ERROR_PEER_LOST, {"rank 1 is rank 3"});
    } else {
      expect_members(self, row, {0, 1});
    }
    if (self.rank == 1) {
      expect_error(rf_barrier(column.get(), nullptr), RF_ERROR_PEER_LOST, {"rank 0 is rank 3"});
    } else {
      expect_members(self, column, {2, 0});
    }
  });
}

// A sanitizer's allocator is not counted.
size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<size_t>(getpagesize());
}

// Connections come and go in the background, and the allocator keeps a cache for their thread.
TEST_P(SplitProcesses, HundredsAcrossHostsLeakNothing) {
  if (!wiring().uses_network()) GTEST_SKIP() << "the next test is stricter on one host";
  run_ranks(4, [](Rank& self) {
    const auto make = [&](int count) {
      for (int index = 0; index < count; ++index) {
        const Comm comm = index % 2 == 0 ? duplicate(self.comm) : split(self.comm, self.rank / 2);
        expect_ok(rf_barrier(comm.get(), nullptr));
      }
      self.meet();
    };
    make(less_if_sanitized(100));
    const size_t descriptors = open_descriptors().size();
    const size_t mappings = shared_mappings().size();
    const int threads = thread_count();
    const size_t heap = heap_bytes();
    make(less_if_sanitized(400));
    EXPECT_LT(heap_bytes(), heap + 64 * kKiB);
    EXPECT_EQ(shared_mappings().size(), mappings);
    self.await(
        [&] { return open_descriptors().size() <= descriptors && thread_count() <= threads; });
  });
}

TEST_P(SplitProcesses, AThousandLeakNothingAndAHundredAreCheap) {
  if (wiring().uses_network()) GTEST_SKIP() << "across hosts each has connections of its own";
  run_ranks(4, [](Rank& self) {
    const auto make = [&](int index) {
      Comm comm = index % 2 == 0 ? duplicate(self.comm) : split(self.comm, self.rank % 2);
      int sum = 1;
      expect_ok(rf_all_reduce(comm.get(), &sum, &sum, 1, RF_I32, RF_SUM, nullptr));
      EXPECT_EQ(sum, index % 2 == 0 ? 4 : 2);
      return comm;
    };
    const auto holdings = [] {
      return std::tuple(open_descriptors(), shared_mappings().size(), thread_count());
    };
    const auto before = holdings();
    for (int index = 0; index < 10; ++index) make(index);
    const size_t heap = heap_bytes();
    for (int index = 0; index < less_if_sanitized(1000); ++index) make(index);
    // Less than the smallest allocation for each.
    EXPECT_LT(heap_bytes(), heap + 16 * kKiB);
    EXPECT_EQ(holdings(), before);

    const size_t resident = resident_bytes();
    std::vector<Comm> live(100);
    for (int index = 0; Comm& comm : live) comm = make(index++);
    EXPECT_EQ(open_descriptors(), std::get<0>(before));
    EXPECT_EQ(thread_count(), std::get<2>(before));
    // Each has megabytes of staging.
    EXPECT_LT(resident_bytes(), resident + live.size() * (kSanitized ? 1024 : 384) * kKiB);
  });
}

}  // namespace
}  // namespace rf::test
