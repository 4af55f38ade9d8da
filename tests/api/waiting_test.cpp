// The ways out of a wait: a rank that leaves, a timeout, an abort and the on_wait callback.
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"

namespace rf::test {
namespace {

using std::chrono::steady_clock;

// Calls in which rank 0 needs every other rank.
std::vector<Call> calls_that_need_everyone() {
  std::vector<Call> calls = {{kBarrier}, {kAllReduce, 0}};
  for (const Function function : {kAllReduce, kReduceScatter, kAllGather, kAllToAll}) {
    calls.insert(calls.end(), {{function, 2}, {function, 300000}});
  }
  return calls;
}

using Departure = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Departure);

TEST_P(Departure, FailsCallsThatTheRankNeverMade) {
  for (const Call& call : calls_that_need_everyone()) {
    run_ranks(3, [&](Rank& self) {
      make_good_calls(self.comm, 2);
      self.meet();
      if (self.rank == 1) {
        self.await_blocked(0);
        return self.leave();
      }
      if (self.rank == 2) self.await_end(1);
      expect_fails(self.comm, call, RF_ERROR_PEER_LOST, {"rank 1"});
      expect_ended_by(self.comm, RF_ERROR_PEER_LOST, {1});
      EXPECT_EQ(failure_of(self.comm).call, 3U);
    });
  }
}

TEST_P(Departure, DoesNotTakeBackWhatTheRankSent) {
  size_t index = 0;
  for (const Function function : kDataCollectives) {
    for (const size_t count : {0, 3, 5000, 300000}) {
      if (is_skipped_if_sanitized(++index)) continue;
      run_ranks(3, [&](Rank& self) {
        if (self.rank == 2) self.await_others_blocked();
        const bool is_to_root = function == kReduce || function == kGather || function == kGatherV;
        const Call call{function, count, RF_F32, RF_SUM, is_to_root ? 2 : 0};
        Trial trial(self.comm, call);
        expect_no_fault(trial.run_and_find_fault());
        trial.overwrite_buffers();
        self.leave();
      });
    }
  }
}

TEST_P(Departure, ByFinalizeFailsACallThatTheRankNeverMade) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) {
      expect_one_of(rf_comm_finalize(self.comm), {RF_OK, RF_ERROR_PEER_LOST, RF_ERROR_MISMATCH});
    } else {
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST, {"rank 0"});
    }
  });
}

TEST_P(Departure, FinalizeNeedNotBeCalledByEveryRank) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) self.await_others_blocked();
    expect_correct(self.comm, {kBroadcast, 4});
    if (self.rank == 0) expect_ok(rf_comm_finalize(self.comm));
    self.leave();
  });
}

using Timeout = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Timeout);

TEST_P(Timeout, NamesTheAbsentRanksAndTheirLastCallOnEveryRank) {
  for (const Call& call : {Call{kBarrier}, Call{kAllReduce, 2}, Call{kAllGather, 300000}}) {
    run_ranks(5, [&](Rank& self) {
      make_good_calls(self.comm, 17);
      Trial trial(self.comm, call);
      self.meet();
      if (self.rank == 0) {
        self.await_blocked(2);
        self.await_blocked(4);
      }
      if (self.rank % 2 == 0) {
        expect_error(trial.run(self.rank == 0 ? kShortTimeout : 0), RF_ERROR_TIMEOUT,
                     {"call 18", "17"});
        expect_no_fault(trial.fault_after_failure());
      }
      self.meet();
      if (self.rank % 2 == 1) expect_correct_or(RF_ERROR_TIMEOUT, trial);
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_TIMEOUT);
      expect_ended_by(self.comm, RF_ERROR_TIMEOUT, {1, 3});
      EXPECT_EQ(failure_of(self.comm).call, 18U);
    });
  }
}

TEST_P(Timeout, OfTheCommunicatorIsTheDefaultAndIsNeverEarly) {
  run_unconnected_ranks(2, [](Rank& self) {
    if (self.rank == 0) self.await_blocked(1);
    expect_ok(self.connect(with_timeout(self.rank == 0 ? kModerateTimeout : kLongTimeout)));
    if (self.rank == 1) return;
    const auto start = steady_clock::now();
    expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_TIMEOUT, {"rank 1"});
    EXPECT_TRUE(steady_clock::now() - start >= std::chrono::duration<double>(kModerateTimeout));
  });
}

TEST_P(Timeout, OfOneCallDoesNotOutliveIt) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) self.await_blocked(1);
    expect_ok(Trial(self.comm, {kAllReduce, 1}).run(self.rank == 0 ? kModerateTimeout : 0));
    if (self.rank == 1) {
      std::this_thread::sleep_for(std::chrono::duration<double>(1.2 * kModerateTimeout));
    }
    expect_ok(rf_barrier(self.comm, nullptr));
  });
}

TEST_P(Timeout, CountsOnlyTimeWithoutProgress) {
  run_ranks(6, [](Rank& self) {
    std::this_thread::sleep_for(std::chrono::duration<double>(0.3 * kModerateTimeout * self.rank));
    expect_ok(Trial(self.comm, {kAllReduce, 100}).run(self.rank == 0 ? kModerateTimeout : 0));
  });
}

TEST_P(Timeout, LateRankNeverReadsABufferThatItsOwnerTookBack) {
  for (const Function function : kDataCollectives) {
    run_ranks(2, [&](Rank& self) {
      Trial trial(self.comm, call_of_size(function, less_if_sanitized(8 * kMiB), self.size));
      if (self.rank == 0) {
        expect_one_of(trial.run(kShortTimeout / 4), {RF_ERROR_TIMEOUT, RF_OK});
        trial.overwrite_buffers();
      }
      self.meet();
      if (self.rank == 1) expect_correct_or(RF_ERROR_TIMEOUT, trial);
      self.meet();
    });
  }
}

using Abort = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Abort);

TEST_P(Abort, FromAnotherThreadEndsBlockedAndLaterCallsOnEveryRank) {
  for (const Call& call : {Call{kBarrier}, Call{kAllReduce, 2}, Call{kAllToAll, 300000}}) {
    run_ranks(4, with_timeout(RF_NO_TIMEOUT), [&](Rank& self) {
      if (self.rank == 0) {
        std::atomic<bool> may_abort = false;
        const std::jthread other([&] {
          may_abort.wait(false);
          // These may overlap a call too.
          EXPECT_EQ(failure_of(self.comm).status, RF_OK);
          EXPECT_EQ(rf_comm_rank(self.comm), 0);
          expect_ok(rf_comm_abort(self.comm));
          EXPECT_EQ(failure_of(self.comm).status, RF_ERROR_ABORTED);
        });
        self.await_blocked(1);
        self.await_blocked(2);
        Trial trial(self.comm, call);
        may_abort = true;
        may_abort.notify_one();
        expect_error(trial.run(), RF_ERROR_ABORTED, {"rank 0"});
      } else if (self.rank < 3) {
        expect_fails(self.comm, self.rank == 1 ? call : recv_from(3, 4), RF_ERROR_ABORTED,
                     {"rank 0"});
      }
      self.meet();
      expect_fails(self.comm, call, RF_ERROR_ABORTED, {"rank 0"});
      expect_ended(self.comm, RF_ERROR_ABORTED);
    });
  }
}

// Rank 0 sleeps in a call until a second thread of its own aborts.
void run_after_aborting_a_sleeping_call(const Body& body) {
  const Shared<std::atomic<bool>> asleep;
  run_ranks(2, [&](Rank& self) {
    if (self.rank == 0) {
      const std::jthread other([&] {
        while (!*asleep) std::this_thread::yield();
        expect_ok(rf_comm_abort(self.comm));
      });
      expect_fails(self.comm, {kAllReduce, 4}, RF_ERROR_ABORTED);
    } else {
      self.await_blocked(0);
      *asleep = true;
    }
    self.meet();
    body(self);
  });
}

TEST_P(Abort, WakesTheAbortingRanksOwnSleepingCall) {
  run_after_aborting_a_sleeping_call([](Rank& self) {
    if (self.rank == 0) expect_ended_by(self.comm, RF_ERROR_ABORTED, {0});
  });
}

TEST_P(Abort, WinsOverALaterCallThatDiffers) {
  run_after_aborting_a_sleeping_call([](Rank& self) {
    // On another host the call may begin before the news is there, and is then not a later one.
    const bool may_be_unaware = self.rank != 0 && wiring().uses_network();
    expect_one_of(rf_barrier(self.comm, nullptr),
                  {RF_ERROR_ABORTED, may_be_unaware ? RF_ERROR_MISMATCH : RF_ERROR_ABORTED});
  });
}

TEST_P(Abort, EndsRanksThatNeverHaveToWait) {
  for (const int size : {1, 2}) {
    run_ranks(size, [](Rank& self) {
      for (int call = 0; failure_of(self.comm).status == RF_OK; ++call) {
        if (self.rank == 0 && call == 100) expect_ok(rf_comm_abort(self.comm));
        Trial trial(self.comm, {kBroadcast, 4}, call);
        expect_correct_or(RF_ERROR_ABORTED, trial);
      }
      expect_ok(rf_comm_abort(self.comm));
      expect_ended(self.comm, RF_ERROR_ABORTED);
      expect_error(rf_comm_finalize(self.comm), RF_ERROR_ABORTED);
    });
  }
}

TEST_P(Abort, KeepsAnEarlierError) {
  run_ranks(2, [](Rank& self) {
    expect_fails(self.comm, {kAllReduce, self.rank == 0 ? 4U : 6U}, RF_ERROR_MISMATCH);
    expect_ok(rf_comm_abort(self.comm));
    expect_ended(self.comm, RF_ERROR_MISMATCH);
  });
}

using OnWait = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(OnWait);

struct Watcher {
  std::atomic<int> calls;
  std::atomic<bool> give_up;
  std::thread::id thread;

  rf_comm_options options() {
    thread = std::this_thread::get_id();
    rf_comm_options result = with_timeout();
    result.on_wait_context = this;
    result.on_wait = [](void* context) {
      auto* watcher = static_cast<Watcher*>(context);
      EXPECT_TRUE(std::this_thread::get_id() == watcher->thread);
      ++watcher->calls;
      return watcher->give_up ? 1 : 0;
    };
    return result;
  }
};

TEST_P(OnWait, RunsAgainAndAgainOnTheWaitingThreadAndCanAbort) {
  const Shared<Watcher> watcher;
  run_unconnected_ranks(2, [&](Rank& self) {
    if (!expect_ok(self.connect(self.rank == 0 ? watcher->options() : with_timeout()))) return;
    for (const Call& call : {Call{kBarrier}, Call{kAllReduce, 300000},
                             self.rank == 0 ? recv_from(1, 4) : send_to(0, 4)}) {
      self.meet();
      const int before = watcher->calls;
      if (self.rank == 1) self.await([&] { return watcher->calls >= before + 20; });
      expect_correct(self.comm, call);
    }
    self.meet();
    watcher->give_up = true;
    expect_fails(self.comm, recv_from(1 - self.rank, 4), RF_ERROR_ABORTED, {"rank 0"});
    expect_ended(self.comm, RF_ERROR_ABORTED);
  });
}

TEST_P(OnWait, RunsWhileAThreadWaitsForARequestOrAGroup) {
  for (const Style style : {kWaited, kGrouped}) {
    const Shared<Watcher> watcher;
    run_unconnected_ranks(2, [&](Rank& self) {
      if (!expect_ok(self.connect(self.rank == 0 ? watcher->options() : with_timeout()))) return;
      self.meet();
      const int before = watcher->calls;
      if (self.rank == 1) {
        self.await([&] { return watcher->calls >= before + 20; });
        watcher->give_up = true;
      }
      Trial trial(self.comm, recv_from(1 - self.rank, 4));
      expect_error(run_as(style, trial), RF_ERROR_ABORTED, {"rank 0"});
    });
  }
}

TEST_P(OnWait, CanAbortCreation) {
  for (const int rank : {0, 1}) {
    const Shared<Watcher> watcher;
    watcher->give_up = true;
    run_unconnected_ranks(2, [&](Rank& self) {
      if (self.rank == rank) expect_error(self.connect(watcher->options()), RF_ERROR_ABORTED);
    });
  }
}

TEST_P(Abort, MayStillBeUnderWayWhenTheWokenThreadDestroys) {
  run_unconnected_ranks(2, [](Rank& self) {
    for (int round = 0; round < 50; ++round) {
      Comm comm = join(self.id, self.rank, self.size);
      if (self.rank == 0) {
        const std::jthread watchdog([target = comm.get()] { rf_comm_abort(target); });
        expect_error(rf_barrier(comm.get(), nullptr), RF_ERROR_ABORTED);
        comm.reset();
      }
      self.meet();
    }
  });
}

TEST_P(Abort, EndsLaterTransfersBetweenOtherRanks) {
  run_ranks(3, [](Rank& self) {
    self.meet();
    if (self.rank == 2) expect_ok(rf_comm_abort(self.comm));
    self.meet();
    if (self.rank != 0) return;
    const auto send = [&] { return rf_send(self.comm, &self.rank, 1, RF_I32, 1, nullptr); };
    // The news takes a moment to reach another host.
    if (wiring().uses_network()) self.await([&] { return send() != RF_OK; });
    expect_error(send(), RF_ERROR_ABORTED);
  });
}

}  // namespace
}  // namespace rf::test
