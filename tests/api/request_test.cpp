// Calls that go on while the caller does other things, and calls that are planned once.
#include "api/support/request.hpp"

#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

// Takes several rounds, and as a message waits for its receive.
constexpr size_t kLarge = less_if_sanitized(300000);

Call ring_shift(const Rank& self, size_t count) {
  return send_recv((self.rank + 1) % self.size, (self.rank + self.size - 1) % self.size, count);
}

// Every function, with uneven blocks where it has them.
std::vector<Call> calls_of_every_kind(const Rank& self, size_t count) {
  std::vector<Call> calls = {{kBarrier},
                             ring_shift(self, count),
                             {kAllReduce, count, RF_BF16, RF_PREMUL_SUM},
                             {kScan, count, RF_BYTE, RF_USER, 0, 0, 3}};
  for (const Function function : kDataCollectives) {
    calls.push_back({function, count, RF_F32, RF_SUM, function % self.size, count + function});
  }
  return calls;
}

void await_callback(Rank& self, const Completion& completion) {
  self.await([&] { return completion.runs() > 0; });
}

using Requests = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Requests);

TEST_P(Requests, EveryCallWorksInEveryStyleAgainstAnyOther) {
  for (const int size : {1, 2, 3}) {
    run_ranks(size, [](Rank& self) {
      Random own(self.rank);
      uint64_t seed = 0;
      for (const size_t count : {0, 5, less_if_sanitized(40000)}) {
        for (const Call& call : calls_of_every_kind(self, count)) {
          for (Style style : kStyles) {
            if (self.rank != 0) style = kStyles.at(own.below(kStyles.size()));
            if (!expect_correct_as(style, self.comm, call, ++seed)) return;
          }
        }
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(Requests, NeitherStartNorTestWaitsForARank) {
  run_ranks(2, [](Rank& self) {
    for (const Call& call : {Call{kBarrier}, Call{kAllReduce, kLarge}, ring_shift(self, kLarge)}) {
      Trial trial(self.comm, call);
      if (self.rank == 1) self.meet();
      const Request request = start(trial);
      if (self.rank == 0) {
        for (int look = 0; look < 100; ++look) EXPECT_FALSE(is_done(request));
        self.meet();
      }
      expect_ends_correctly(request, trial);
      EXPECT_TRUE(is_done(request));
      expect_ends_correctly(request, trial);
    }
  });
}

TEST_P(Requests, GoOnWhileTheCallerStaysOutOfTheLibrary) {
  run_ranks(3, [](Rank& self) {
    for (const bool others_block : {true, false}) {
      const bool blocks = others_block && self.rank != 0;
      Batch batch;
      if (blocks) self.meet();
      for (const Call& call : calls_of_every_kind(self, kLarge / 3)) {
        blocks ? batch.add(self.comm, call) : batch.add_request(self.comm, call);
      }
      Trial last(self.comm, {kAllToAll, kLarge});
      Completion completion;
      start(last, {.completion = &completion, .has_handle = false});
      if (!blocks) self.meet();
      await_callback(self, completion);
      self.meet();
      expect_no_fault(last.fault_after_success());
      batch.expect_correct();
    }
  });
}

// More than a rank may run ahead of another, and more than the log of calls holds.
TEST_P(Requests, HundredsMayBeUnderWayAndABlockingCallComesAfterThem) {
  for (const int late : {0, 2}) {
    run_ranks(3, [&](Rank& self) {
      Batch batch;
      if (self.rank == late) self.meet();
      for (uint64_t seed = 0; seed < 700; ++seed) {
        batch.add_request(self.comm, random_call(seed, self.size, 4 * kKiB), seed);
      }
      if (self.rank != late) self.meet();
      if (self.rank == 1) batch.expect_correct();
      expect_correct(self.comm, {kAllReduce, 4});
      batch.expect_correct(self.rank);
    });
  }
}

TEST_P(Requests, MessagesAndCollectivesDoNotWaitForEachOther) {
  run_ranks(2, [](Rank& self) {
    for (const size_t count : {size_t{4}, kLarge}) {
      const Call collective{kAllReduce, count};
      for (const auto& [first, second] : {std::pair{collective, ring_shift(self, count)},
                                          std::pair{ring_shift(self, count), collective}}) {
        Trial early(self.comm, first);
        Request request;
        if (self.rank == 0) request = start(early);
        expect_correct(self.comm, second);
        if (self.rank == 1) request = start(early);
        expect_ends_correctly(request, early);
      }
    }
  });
}

TEST_P(Requests, WaitingForOneMovesThoseOfOtherCommunicators) {
  const rf_unique_id id = make_id();
  run_ranks(2, [&](Rank& self) {
    const Comm other = join(id, self.rank, self.size);
    Trial first(self.rank == 0 ? self.comm : other.get(), {kAllReduce, kLarge});
    Trial second(self.rank == 0 ? other.get() : self.comm, {kAllReduce, kLarge});
    const Request request = start(first);
    expect_no_fault(second.run_and_find_fault());
    expect_ends_correctly(request, first);
  });
}

TEST_P(Requests, OtherThreadsMayTestAndWaitDuringCalls) {
  constexpr size_t kCount = 75000;
  run_ranks(2, [](Rank& self) {
    for (int round = 0; round < less_if_sanitized(40); ++round) {
      Trial incoming(self.comm, recv_from(1 - self.rank, kCount, RF_F32, 1), round);
      const Request request = start(incoming);
      const std::jthread waiter([&] { expect_ends_correctly(request, incoming); });
      const std::jthread tester([&] {
        while (!is_done(request)) std::this_thread::yield();
      });
      for (const Style style : kStyles) {
        expect_correct_as(style, self.comm, random_call(round, self.size, 4 * kKiB), round);
      }
      expect_correct(self.comm, send_to(1 - self.rank, kCount, RF_F32, 1), round);
    }
  });
}

TEST_P(Requests, GoOnWithoutTheirHandleAndFinalizeWaitsForThem) {
  run_ranks(2, [](Rank& self) {
    Trial collective(self.comm, {kAllGather, kLarge});
    Trial message(self.comm, ring_shift(self, kLarge));
    Completion completion;
    if (self.rank == 1) self.await_blocked(0);
    start(collective, {.completion = &completion}).reset();
    start(message).reset();
    expect_ok(rf_comm_finalize(self.comm));
    expect_no_fault(collective.fault_after_success() + message.fault_after_success());
    await_callback(self, completion);
    EXPECT_EQ(completion.status(), RF_OK);
  });
}

using Callback = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Callback);

TEST_P(Callback, SeesTheResultAndHasReturnedBeforeAWaitDoes) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, {kAllReduce, kLarge});
    std::atomic<bool> has_begun = false;
    Completion completion;
    completion.action = [&] {
      expect_no_fault(trial.fault_after_success());
      has_begun = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    };
    const Request request = start(trial, {.completion = &completion});
    self.await([&] { return has_begun.load(); });
    expect_ok(rf_request_wait(request.get()));
    EXPECT_EQ(completion.runs(), 1);
  });
}

TEST_P(Callback, MayStartTheNextCall) {
  for (const int size : {1, 3}) {
    run_ranks(size, [](Rank& self) {
      constexpr size_t kLinks = 200;
      std::deque<Trial> trials;
      std::deque<Completion> links(kLinks);
      const auto begin = [&](size_t link) {
        start(trials[link], {.completion = &links[link], .has_handle = false});
      };
      for (size_t link = 0; link < kLinks; ++link) {
        trials.emplace_back(self.comm, random_call(link, self.size, 64 * kKiB), link);
        if (link > 0) links[link - 1].action = [&, link] { begin(link); };
      }
      begin(0);
      for (const Completion& link : links) await_callback(self, link);
      for (const Trial& trial : trials) expect_no_fault(trial.fault_after_success());
    });
  }
}

TEST_P(Callback, MayBlockAndDestroyItsRequestAndItsCommunicator) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, {kAllReduce, 4});
    if (self.rank == 1) {
      self.meet();
      expect_no_fault(trial.run_and_find_fault());
      expect_usable(self.comm);
      expect_correct(self.comm, {kScan, kLarge});
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST, {"rank 0"});
      return;
    }
    Comm comm(std::exchange(self.comm, nullptr));
    Request request;
    Completion completion;
    completion.action = [&] {
      request.reset();
      expect_usable(comm.get());
      expect_correct_as(kWaited, comm.get(), {kScan, kLarge}, 0);
      comm.reset();
    };
    request = start(trial, {.completion = &completion});
    self.meet();
    await_callback(self, completion);
  });
}

using FailedRequest = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(FailedRequest);

// Requests that need the last rank, which makes none of these calls.
class Stranded {
 public:
  explicit Stranded(const Rank& self, double timeout_seconds = 0)
      : first_(self.comm, {kAllReduce, 4}) {
    const int absent = self.size - 1;
    for (const Call& call : {send_to(absent, kLarge), recv_from(absent, 4)}) {
      others_.add_request(self.comm, call);
    }
    request_ = start(first_, {.completion = &completion_, .timeout_seconds = timeout_seconds});
    others_.add_request(self.comm, {kAllGather, 9000});
  }

  // They end without any help from this thread.
  void expect_failed(Rank& self, rf_status expected, Phrases phrases,
                     Where where = Where::current()) const {
    await_callback(self, completion_);
    EXPECT_EQ(completion_.status(), expected);
    int done = 0;
    self.await([&] { return rf_request_test(request_.get(), &done) != RF_OK || done != 0; });
    expect_error(rf_request_test(request_.get(), &done), expected, phrases, where);
    EXPECT_NE(done, 0);
    EXPECT_EQ(completion_.message(), rf_last_error());
    others_.expect_failed(expected, phrases, where);
    EXPECT_EQ(completion_.runs(), 1);
  }

 private:
  Trial first_;
  Completion completion_;
  Request request_;
  Batch others_;
};

TEST_P(FailedRequest, TimeoutOfOneEndsThemAll) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 1) return;
    Stranded(self, kModerateTimeout / 2)
        .expect_failed(self, RF_ERROR_TIMEOUT, {"call 1", "rank 1"});
    expect_ended_by(self.comm, RF_ERROR_TIMEOUT, {1});
  });
}

TEST_P(FailedRequest, TimesOutInEveryStyle) {
  run_ranks(2, [](Rank& self) {
    for (const Style style : kStyles) {
      for (const Call& call : {Call{kBarrier}, recv_from(1, 4)}) {
        const Comm comm = join(self.id, self.rank, self.size);
        if (self.rank == 0) {
          Trial trial(comm.get(), call);
          expect_error(run_as(style, trial, kShortTimeout / 10), RF_ERROR_TIMEOUT, {"rank 1"});
        }
        self.meet();
      }
    }
  });
}

TEST_P(FailedRequest, TimesOutAlthoughOthersMoveOn) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) return;
    Trial lonely(self.comm, recv_from(2, 4));
    const Request request =
        start(lonely, {.timeout_seconds = self.rank == 0 ? kModerateTimeout / 2 : 0});
    Trial chatter(self.comm, send_recv(1 - self.rank, 1 - self.rank, 4));
    while (chatter.run() == RF_OK) {
    }
    expect_error(rf_request_wait(request.get()), RF_ERROR_TIMEOUT, {"rank 2"});
  });
}

TEST_P(FailedRequest, MismatchIsFoundInEveryStyle) {
  for (const Style style : kStyles) {
    // In the second case no data meets, so only a comparison of the calls can tell.
    for (const Function function : {kAllReduce, kBroadcast}) {
      run_ranks(2, [&](Rank& self) {
        Trial trial(self.comm,
                    {function, self.rank == 0 ? 4 : kLarge, RF_F32, RF_SUM, 1 - self.rank});
        expect_error(run_as(style, trial), RF_ERROR_MISMATCH, {"call 1", "count=4"});
        expect_no_fault(trial.fault_after_failure());
        expect_error(run_as(style, trial), RF_ERROR_MISMATCH, {"call 1", "count=4"});
      });
    }
  }
}

TEST_P(FailedRequest, MismatchDeepInAQueueNamesItsCall) {
  run_ranks(2, [](Rank& self) {
    constexpr size_t kOdd = 299;
    std::deque<Trial> trials;
    std::vector<Request> requests;
    expect_ok(rf_group_start());
    for (size_t index = 0; index < 2 * kOdd; ++index) {
      const Call call{kAllReduce, index == kOdd ? 5U + self.rank : 4U};
      requests.push_back(start(trials.emplace_back(self.comm, call, index)));
    }
    expect_one_of(rf_group_end(nullptr), {RF_OK, RF_ERROR_MISMATCH});
    for (size_t index = 0; index < requests.size(); ++index) {
      const rf_status status = rf_request_wait(requests[index].get());
      if (status == RF_OK && index < kOdd) {
        expect_no_fault(trials[index].fault_after_success());
      } else {
        expect_error(status, RF_ERROR_MISMATCH, {"call 300", "count=5", "count=6"});
      }
    }
  });
}

TEST_P(FailedRequest, AbortOrDepartureEndsThemAll) {
  for (const int aborter : {0, 2, -1}) {
    run_ranks(3, with_timeout(RF_NO_TIMEOUT), [&](Rank& self) {
      std::optional<Stranded> stranded;
      if (self.rank != 2) stranded.emplace(self);
      self.meet();
      if (self.rank == aborter) expect_ok(rf_comm_abort(self.comm));
      if (self.rank == 2) return aborter < 0 ? self.leave() : void();
      stranded->expect_failed(self, aborter < 0 ? RF_ERROR_PEER_LOST : RF_ERROR_ABORTED,
                              {aborter == 0 ? "rank 0" : "rank 2"});
    });
  }
}

TEST_P(FailedRequest, OutlivesTheCommunicatorThatWasDestroyedUnderIt) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) {
      const Stranded stranded(self);
      self.leave();
      stranded.expect_failed(self, RF_ERROR_ABORTED, {});
    }
    self.meet();
    if (self.rank == 0) return;
    // Rank 0 may have sent its part of this call, but not of the next.
    Trial trial(self.comm, {kAllReduce, 4});
    if (trial.run() == RF_OK) expect_no_fault(trial.fault_after_success());
    expect_one_of(Trial(self.comm, recv_from(0, kLarge)).run(),
                  {RF_ERROR_PEER_LOST, RF_ERROR_ABORTED});
  });
}

TEST_P(FailedRequest, DestroyWakesAThreadThatWaitsForIt) {
  run_unconnected_ranks(2, [](Rank& self) {
    for (int round = 0; round < 20; ++round) {
      Comm comm = join(self.id, self.rank, self.size);
      if (self.rank == 0) {
        Trial trial(comm.get(), {kBarrier});
        const Request request = start(trial);
        const std::jthread waiter(
            [&] { expect_error(rf_request_wait(request.get()), RF_ERROR_ABORTED); });
        std::this_thread::sleep_for(std::chrono::microseconds(10 * round * round));
        comm.reset();
      }
      self.meet();
    }
  });
}

TEST_P(FailedRequest, ShrinkEndsThemAll) {
  run_ranks(3, [](Rank& self) {
    std::optional<Stranded> stranded;
    if (self.rank != 2) stranded.emplace(self);
    self.meet();
    const Comm shrunk = expect_shrink(self.comm, RF_OK);
    if (stranded) stranded->expect_failed(self, RF_ERROR_ABORTED, {});
    for (const Style style : kStyles) expect_correct_as(style, shrunk.get(), {kScan, 9}, style);
  });
}

TEST_P(FailedRequest, CallThatFailsAtOnceGivesNoHandleAndNoCallback) {
  run_ranks(2, [](Rank& self) {
    Completion completion;
    const auto expect_nothing = [&](const Call& call, rf_status expected) {
      auto* request = reinterpret_cast<rf_request*>(&completion);
      rf_call_options options{};
      options.out_request = &request;
      options.on_complete = Completion::callback;
      options.on_complete_context = &completion;
      expect_error(Trial(self.comm, call).run(options), expected);
      EXPECT_EQ(request, nullptr);
    };
    // The refused call takes its number after the one that is under way.
    Batch batch;
    if (self.rank == 1) self.meet();
    batch.add_request(self.comm, {kAllReduce, kLarge});
    expect_nothing({kBroadcast, 4, RF_F32, RF_SUM, 2}, RF_ERROR_INVALID_ARGUMENT);
    expect_nothing(send_to(2, 4), RF_ERROR_INVALID_ARGUMENT);
    if (self.rank == 0) self.meet();
    batch.expect_correct();
    make_good_calls(self.comm, 1);
    self.meet();
    expect_fails(self.comm, {kAllReduce, 4U + self.rank}, RF_ERROR_MISMATCH, {"call 4"});
    expect_nothing({kBarrier}, RF_ERROR_MISMATCH);
    self.leave();
    EXPECT_EQ(completion.runs(), 0);
  });
}

using Persistent = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Persistent);

TEST_P(Persistent, EachStartReadsTheBuffersAnew) {
  for (const int size : {1, 3}) {
    run_ranks(size, [](Rank& self) {
      for (const size_t count : {5, less_if_sanitized(40000)}) {
        for (const Call& call : calls_of_every_kind(self, count)) {
          Trial trial(self.comm, call, count, kEachRankChooses);
          Completion completion;
          const Request request = start(trial, {.completion = &completion, .persistent = true});
          expect_no_fault(trial.fault_before_start());
          for (int round = 0; round < 3; ++round) {
            trial.renew();
            const bool blocks = self.rank == 1 && round == 1;
            expect_ok(blocks ? trial.run() : rf_request_start(request.get()));
            expect_ends_correctly(request, trial);
          }
          EXPECT_EQ(completion.runs(), self.rank == 1 ? 2 : 3);
        }
      }
    });
  }
}

TEST_P(Persistent, OnlyAStartTakesANumber) {
  run_ranks(2, [](Rank& self) {
    Trial unused(self.comm, {kAllGather, 4});
    Request never;
    if (self.rank == 0) never = start(unused, {.persistent = true});
    Trial trial(self.comm, {kAllReduce, 4U + self.rank});
    const Request request = start(trial, {.persistent = true});
    make_good_calls(self.comm, 2);
    self.meet();
    const rf_status status = rf_request_start(request.get());
    expect_error(status != RF_OK ? status : rf_request_wait(request.get()), RF_ERROR_MISMATCH,
                 {"call 3"});
    expect_error(rf_request_start(request.get()), RF_ERROR_MISMATCH, {"call 3"});
  });
}

TEST_P(Persistent, PlanOutlastsAnyNumberOfOtherPlans) {
  run_ranks(2, [](Rank& self) {
    Trial kept(self.comm, {kAllToAllV, 100, RF_F32, RF_SUM, 0, 7});
    const Request request = start(kept, {.persistent = true});
    // So does the plan of a call that is under way.
    Batch batch;
    if (self.rank == 1) self.meet();
    for (size_t count = 0; count < 2500; ++count) {
      batch.add_request(self.comm, {kBroadcast, count, RF_U8});
    }
    if (self.rank == 0) self.meet();
    expect_ok(rf_request_start(request.get()));
    expect_ends_correctly(request, kept);
    batch.expect_correct();
  });
}

TEST_P(Persistent, CallbackMayStartItAgain) {
  run_ranks(3, [](Rank& self) {
    constexpr int kRounds = 300;
    Trial trial(self.comm, {kAllReduce, 100});
    Completion completion;
    const Request request = start(trial, {.completion = &completion, .persistent = true});
    std::atomic<int> rounds = 0;
    completion.action = [&] {
      expect_no_fault(trial.fault_after_success());
      trial.renew();
      if (++rounds < kRounds) expect_ok(rf_request_start(request.get()));
    };
    expect_ok(rf_request_start(request.get()));
    self.await([&] { return completion.runs() == kRounds; });
    expect_ok(rf_comm_finalize(self.comm));
  });
}

// As the exchange of a rank that has no neighbours is.
TEST_P(Persistent, EmptyOneMayBeStartedAgainByItsCallbackAndAwaitedMeanwhile) {
  run_ranks(1, [](Rank& self) {
    constexpr int kRounds = 100000;  // As many nested callbacks would overflow the stack.
    Trial trial(self.comm, send_recv(RF_NO_RANK, RF_NO_RANK, 4));
    Completion completion;
    const Request request = start(trial, {.completion = &completion, .persistent = true});
    std::jthread waiter;
    int rounds = 0;
    completion.action = [&] {
      if (rounds == 0) {
        waiter = std::jthread([&] {
          expect_ok(rf_request_wait(request.get()));
          EXPECT_EQ(completion.runs(), kRounds);
        });
      }
      if (++rounds < kRounds) expect_ok(rf_request_start(request.get()));
    };
    expect_ok(rf_request_start(request.get()));
    EXPECT_EQ(completion.runs(), kRounds);
  });
}

TEST_P(Persistent, StartIsRefusedWhereItMakesNoSense) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, ring_shift(self, 4));
    const Request request = start(trial, {.persistent = true});
    if (self.rank == 1) self.meet();
    expect_ok(rf_request_start(request.get()));
    if (self.rank == 0) {
      expect_error(rf_request_start(request.get()), RF_ERROR_INVALID_ARGUMENT, {"under way"});
      self.meet();
    }
    expect_ends_correctly(request, trial);

    const Request once = start(trial);
    expect_ends_correctly(once, trial);
    expect_error(rf_request_start(once.get()), RF_ERROR_INVALID_ARGUMENT, {"persistent"});
    expect_ok(rf_comm_finalize(self.comm));
    expect_error(rf_request_start(request.get()), RF_ERROR_INVALID_ARGUMENT);
    self.leave();
    expect_one_of(rf_request_start(request.get()), {RF_ERROR_INVALID_ARGUMENT, RF_ERROR_ABORTED});
  });
}

TEST_P(Requests, NoticeComesOnceWheneverItIsAskedFor) {
  run_ranks(2, [](Rank& self) {
    for (int turn = 0; turn < 200; ++turn) {
      Completion notice;
      Trial trial(self.comm, {kAllReduce, 4}, turn);
      const Request request = start(trial);
      if (turn % 3 == self.rank) expect_ok(rf_request_wait(request.get()));
      expect_ok(rf_request_notify(request.get(), Completion::callback, &notice));
      await_callback(self, notice);
      expect_ends_correctly(request, trial);
      expect_error(rf_request_notify(request.get(), Completion::callback, &notice),
                   RF_ERROR_INVALID_ARGUMENT, {"already"});
      ASSERT_TRUE(notice.runs() == 1 && notice.status() == RF_OK);
    }
  });
}

TEST_P(Requests, NoticeTellsOfAFailureAndIsNotForPersistentOnes) {
  run_ranks(2, [](Rank& self) {
    Completion notice;
    Trial trial(self.comm, {kAllReduce, 4U + self.rank});
    expect_error(
        rf_request_notify(start(trial, {.persistent = true}).get(), Completion::callback, &notice),
        RF_ERROR_INVALID_ARGUMENT, {"persistent"});
    expect_ok(rf_request_notify(start(trial).get(), Completion::callback, &notice));
    await_callback(self, notice);
    EXPECT_EQ(notice.status(), RF_ERROR_MISMATCH);
    EXPECT_EQ(notice.message(), failure_of(self.comm).message);
  });
}

}  // namespace
}  // namespace rf::test
