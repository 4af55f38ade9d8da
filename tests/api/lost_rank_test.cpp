// Processes that exit, are killed, are stopped or arrive late, and how the others go on.
#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <thread>
#include <vector>

#include "api/support/process_state.hpp"
#include "api/support/request.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

using std::chrono::microseconds;

// Kills this rank from a second thread, wherever the first has got to.
void die_after(Rank& self, microseconds delay) {
  std::thread([&self, delay] {
    std::this_thread::sleep_for(delay);
    self.kill(self.rank);
  }).detach();
}

void expect_lost(const Rank& self, const Call& call, int victim) {
  expect_fails(self.comm, call, RF_ERROR_PEER_LOST, {"rank " + std::to_string(victim)});
  expect_ended_by(self.comm, RF_ERROR_PEER_LOST, {victim});
}

TEST(LostRank, ExitIsReportedOnEverySurvivor) {
  for (const int victim : {0, 3}) {
    run_ranks(4, with_timeout(RF_NO_TIMEOUT), [&](Rank& self) {
      if (self.rank == victim) {
        self.await_others_blocked();
        self.exit_without_destroying();
      }
      expect_lost(self, {kAllReduce, 4}, victim);
    });
  }
}

TEST(LostRank, KillBeforeACallIsReportedOnEverySurvivor) {
  for (int index = kAllReduce; index <= kRecv; ++index) {
    const auto function = static_cast<Function>(index);
    // These need not wait for rank 0.
    if (std::ranges::count(std::array{kSend, kReduce, kGather, kGatherV, kPermute}, function) > 0) {
      continue;
    }
    for (const size_t count : {0, 4, 300000}) {
      run_ranks(3, [&](Rank& self) {
        if (self.rank == 0) self.kill(0);
        self.await_end(0);
        expect_lost(self, {function, count}, 0);
      });
    }
  }
}

TEST(LostRank, KillReachesRanksThatWaitForSomeoneElse) {
  run_ranks(9, [](Rank& self) {
    if (self.rank == 8) {
      self.await_others_blocked();
      self.kill(8);
    }
    // Rank 0 waits for the victim; the others wait for each other in a ring.
    expect_lost(self, recv_from(self.rank == 0 ? 8 : (self.rank % 7) + 1, 4), 8);
  });
}

TEST(LostRank, KillEndsABlockedSendAndFinalize) {
  run_ranks(3, [](Rank& self) {
    Trial trial(self.comm, self.rank == 0 ? send_to(2, 13 * kMiB) : send_to(2, 1));
    self.meet();
    if (self.rank == 2) {
      self.await_others_blocked();
      self.kill(2);
    }
    expect_correct_or(RF_ERROR_PEER_LOST, trial);
    expect_error(rf_comm_finalize(self.comm), RF_ERROR_PEER_LOST, {"rank 2"});
  });
}

TEST(LostRank, KillDuringALargeCallGivesAnErrorOrTheRightResult) {
  for (const Function function : kDataCollectives) {
    for (const int delay : {200, 1500, 5000}) {
      if (delay != 1500 && std::ranges::count(kBasicCollectives, function) == 0) continue;
      run_ranks(3, [&](Rank& self) {
        Trial trial(self.comm, call_of_size(function, 12 * kMiB, self.size), delay);
        self.meet();
        if (self.rank == 0) {
          die_after(self, microseconds(delay));
          trial.run();
          self.await_end(0);
        }
        expect_correct_or(RF_ERROR_PEER_LOST, trial);
        expect_lost(self, {kBarrier}, 0);
      });
    }
  }
}

TEST(LostRank, KillEndsEveryRequestWithoutACallToTheLibrary) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) {
      self.meet();
      self.kill(2);
    }
    Trial first(self.comm, {kAllReduce, 300000});
    Completion completion;
    const Request request = start(first, {.completion = &completion});
    Batch batch;
    // The last waits for the other survivor.
    for (const Call& call : {Call{kScan, 4}, send_to(2, kMiB), recv_from(1 - self.rank, 4)}) {
      batch.add_request(self.comm, call);
    }
    self.meet();
    self.await([&] { return completion.runs() > 0; });
    EXPECT_EQ(completion.status(), RF_ERROR_PEER_LOST);
    batch.expect_failed(RF_ERROR_PEER_LOST, {"rank 2", completion.message()});
    expect_members(self, expect_shrink(self.comm, RF_OK), {0, 1});
  });
}

TEST(LostRank, KillIsReportedInEveryStyleOfCall) {
  run_ranks(kStyles.size() + 1, [](Rank& self) {
    if (self.rank == 0) {
      self.await_others_blocked();
      self.kill(0);
    }
    Trial trial(self.comm, recv_from(0, 4));
    expect_error(run_as(kStyles.at(self.rank - 1), trial), RF_ERROR_PEER_LOST, {"rank 0"});
  });
}

TEST(LostRank, KillDuringCreationDoesNotLeaveTheOthersWaiting) {
  // Asleep is not enough: rank 0 may be waiting for its helper thread, with rank 1 still at its
  // gate.
  struct Admission {
    size_t mappings_before;
    std::atomic<bool> is_granted;
  };
  const auto note_admission = [](void* context) {
    auto& admission = *static_cast<Admission*>(context);
    if (shared_mappings().size() > admission.mappings_before) admission.is_granted = true;
    return 0;
  };
  for (const int victim : {0, 1}) {
    const Shared<Admission> admission;
    run_unconnected_ranks(3, [&](Rank& self) {
      rf_comm_options options = with_timeout();
      if (self.rank == 1 && !wiring().uses_network()) {
        admission->mappings_before = shared_mappings().size();
        options.on_wait = note_admission;
        options.on_wait_context = &*admission;
      }
      if (self.rank == 2 && !wiring().uses_network())
        self.await([&] { return admission->is_granted.load(); });
      if (self.rank != 2 || wiring().uses_network()) self.await_turn();
      // Nobody can miss a rank that dies before the rendezvous has heard of it.
      if (self.rank == 2 && wiring().uses_network()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(250));
        self.await_others_blocked();
      }
      if (self.rank == 2) return self.kill(victim);
      expect_error(self.connect(options), RF_ERROR_PEER_LOST, {"rank " + std::to_string(victim)});
    });
  }
}

TEST(StoppedRank, IsWaitedForAndThenCarriesOn) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 0) {
      self.await_others_blocked();
      self.stop(1);
      // Longer than it takes to report a lost rank.
      std::this_thread::sleep_for(std::chrono::milliseconds(1500));
      self.resume(1);
    }
    expect_usable(self.comm);
  });
}

TEST(StoppedRank, AtAnyMomentCorruptsNothing) {
  run_ranks(3, [](Rank& self) {
    std::jthread meddler;
    if (self.rank == 0) {
      meddler = std::jthread([&](const std::stop_token& done) {
        for (Random random(0); !done.stop_requested();) {
          const int victim = 1 + static_cast<int>(random.below(2));
          self.stop(victim);
          std::this_thread::sleep_for(microseconds(random.below(1000)));
          self.resume(victim);
          std::this_thread::sleep_for(microseconds(random.below(1000)));
        }
      });
    }
    for (uint64_t seed = 0; seed < 1000; ++seed) {
      if (!expect_correct(self.comm, random_call(seed, self.size, kMiB), seed)) return;
    }
    meddler = {};
  });
}

TEST(StoppedRank, TimesOutAndIsShrunkAway) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 0) {
      self.signal(0, SIGSTOP);
      expect_one_of(rf_barrier(self.comm, nullptr), {RF_OK, RF_ERROR_TIMEOUT});
      expect_shrink(self.comm, RF_ERROR_EXCLUDED);
      return;
    }
    self.await_stopped(0);
    if (self.rank == 1) self.await_blocked(2);
    expect_error(Trial(self.comm, {kBarrier}).run(self.rank == 1 ? kShortTimeout : 0),
                 RF_ERROR_TIMEOUT, {"rank 0"});
    const Comm shrunk = expect_shrink(self.comm, RF_OK, {.timeout_seconds = kModerateTimeout});
    expect_members(self, shrunk, {1, 2});
    self.resume(0);
  });
}

TEST(LateRank, FindsTheOthersAsleep) {
  constexpr double kLateness = 1.5;
  for (const int size : {2, 4}) {
    run_ranks(size, [&](Rank& self) {
      Trial trial(self.comm, {kAllReduce, size == 2 ? 2U : 50000U});
      if (self.rank == 1) std::this_thread::sleep_for(std::chrono::duration<double>(kLateness));
      const double before = cpu_seconds();
      expect_ok(trial.run());
      EXPECT_LT(cpu_seconds() - before, 0.1 * kLateness);
      expect_no_fault(trial.fault_after_success());
    });
  }
}

TEST(LateRank, FindsRequestsAsleep) {
  constexpr double kLateness = 1;
  run_ranks(3, [&](Rank& self) {
    Trial trial(self.comm, {kAllReduce, 50000});
    if (self.rank == 2) std::this_thread::sleep_for(std::chrono::duration<double>(kLateness));
    const double before = cpu_seconds();
    const Request request = start(trial);
    if (self.rank == 1) std::this_thread::sleep_for(std::chrono::duration<double>(kLateness));
    expect_ends_correctly(request, trial);
    EXPECT_LT(cpu_seconds() - before, 0.1 * kLateness);
  });
}

TEST(Recovery, SurvivorsOfAKillKeepTheirOrder) {
  run_ranks(6, [](Rank& self) {
    if (self.rank == 0 || self.rank == 3) self.kill(self.rank);
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST);
    expect_members(self, expect_shrink(self.comm, RF_OK), {1, 2, 4, 5});
    expect_ended(self.comm, RF_ERROR_PEER_LOST);
  });
}

TEST(Recovery, DeadRanksDoNotCountAgainstTheQuorum) {
  run_ranks(5, [](Rank& self) {
    if (self.rank < 3) self.kill(self.rank);
    expect_members(self, expect_shrink(self.comm, RF_OK), {3, 4});
  });
}

TEST(Recovery, ShrunkCommunicatorReportsALossByItsOwnRanks) {
  run_ranks(4, [](Rank& self) {
    if (self.rank == 0) self.kill(0);
    const Comm second = expect_shrink(self.comm, RF_OK);
    self.meet();
    if (self.rank == 2) self.kill(2);
    expect_error(rf_barrier(second.get(), nullptr), RF_ERROR_PEER_LOST, {"rank 1"});
    expect_members(self, expect_shrink(second.get(), RF_OK), {1, 3});
  });
}

// A rank that dies late in a shrink may be in the result, and then a second shrink removes it.
void expect_recovery(const Rank& self, const std::vector<int>& survivors) {
  Comm comm = expect_shrink(self.comm, RF_OK);
  if (rf_comm_size(comm.get()) > std::ssize(survivors)) {
    expect_error(rf_barrier(comm.get(), nullptr), RF_ERROR_PEER_LOST);
    comm = expect_shrink(comm.get(), RF_OK);
  }
  expect_members(self, comm, survivors);
}

TEST(Recovery, SurvivesTheDeathOfARankThatWaitsInTheShrink) {
  for (const int victim : {0, 1}) {
    run_ranks(4, [&](Rank& self) {
      if (self.rank == 3) {
        self.await_others_blocked();
        self.kill(victim);
      }
      expect_recovery(self, {1 - victim, 2, 3});
    });
  }
}

TEST(Recovery, SurvivesADeathAtAnyMomentOfTheShrink) {
  for (int round = 0; round < 60; ++round) {
    const int victim = round % 4;
    std::vector<int> survivors = {0, 1, 2, 3};
    std::erase(survivors, victim);
    run_ranks(4, [&](Rank& self) {
      if (self.rank == victim) {
        die_after(self, microseconds(round * round));
        const Comm shrunk = expect_shrink(self.comm, RF_OK);
        self.await_end(victim);
      }
      expect_recovery(self, survivors);
    });
  }
}

}  // namespace
}  // namespace rf::test
