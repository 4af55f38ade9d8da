// Calls between rf_group_start and rf_group_end.
#include <algorithm>
#include <array>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"

namespace rf::test {
namespace {

using Group = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Group);

// Takes several rounds, and as a message waits for its receive.
constexpr size_t kLarge = less_if_sanitized(300000);

// Made one by one, the sends would wait for each other for good.
void add_exchange(Batch& batch, rf_comm* comm, size_t count) {
  const int rank = rf_comm_rank(comm);
  const int size = rf_comm_size(comm);
  for (int peer = 0; peer < size; ++peer) batch.add(comm, send_to(peer, count + peer), peer);
  for (int peer = 0; peer < size; ++peer) batch.add(comm, recv_from(peer, count + rank), rank);
}

void add_collectives(Batch& batch, rf_comm* comm, size_t count) {
  for (const Function function : kDataCollectives) {
    const int root = function % rf_comm_size(comm);
    batch.add(comm, {function, count, RF_F32, RF_PREMUL_SUM, root, count + function}, function,
              kEachRankChooses);
  }
}

TEST_P(Group, SendsAndReceivesNeedNoSafeOrder) {
  for (const int size : {1, 2, 5}) {
    run_ranks(size, [](Rank& self) {
      for (const size_t count : {size_t{0}, size_t{20000}, kLarge}) {
        Batch batch;
        expect_ok(in_group([&] {
          add_exchange(batch, self.comm, count);
          add_collectives(batch, self.comm, count / 8);
          add_exchange(batch, self.comm, count / 2);
        }));
        batch.expect_correct();
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(Group, OnlyTheOutermostEndStartsAnything) {
  run_ranks(2, [](Rank& self) {
    Trial inner(self.comm, {kAllReduce, 4});
    Trial outer(self.comm, {kAllGather, 4});
    if (self.rank == 1) {
      const Request request = start(inner);
      self.meet();
      self.meet();
      EXPECT_FALSE(is_done(request));
      self.meet();
      expect_no_fault(outer.run_and_find_fault());
      expect_ends_correctly(request, inner);
      return;
    }
    self.meet();
    expect_ok(in_group([&] {
      expect_ok(in_group([&] { expect_ok(in_group([&] { expect_ok(inner.run()); })); }));
      expect_ok(outer.run());
      self.meet();
      self.meet();
      expect_no_fault(inner.fault_before_start() + outer.fault_before_start());
    }));
    expect_no_fault(inner.fault_after_success() + outer.fault_after_success());
  });
}

TEST_P(Group, BelongsToItsThread) {
  const rf_unique_id id = make_id();
  run_ranks(2, [&](Rank& self) {
    const Comm other = join(id, self.rank, self.size);
    Batch batch;
    expect_ok(in_group([&] {
      batch.add(self.comm, {kAllReduce, 4});
      std::jthread([&] {
        expect_usable(other.get());
        expect_error(rf_group_end(nullptr), RF_ERROR_INVALID_ARGUMENT, {"no open group"});
      }).join();
    }));
    batch.expect_correct();
  });
}

TEST_P(Group, RanksNeedNotGroupTheirSmallCallsAlike) {
  run_ranks(4, [](Rank& self) {
    constexpr uint64_t kCalls = 1200;
    const uint64_t length = std::array<uint64_t, 4>{kCalls, 7, 150, 1}.at(self.rank);
    for (uint64_t first = 0; first < kCalls; first += length) {
      Batch batch;
      const auto add_calls = [&] {
        for (uint64_t seed = first; seed < std::min(first + length, kCalls); ++seed) {
          const Call call = seed < 400 ? Call{kAllReduce, 2} : random_call(seed, self.size, kKiB);
          batch.add(self.comm, call, seed, kEachRankChooses);
        }
      };
      length == 1 ? add_calls() : static_cast<void>(expect_ok(in_group(add_calls)));
      if (!batch.expect_correct()) return;
    }
    expect_ok(rf_comm_finalize(self.comm));
  });
}

TEST_P(Group, CommunicatorsMayComeInAnyOrder) {
  const rf_unique_id id = make_id();
  run_ranks(3, [&](Rank& self) {
    const Comm other = join(id, self.rank, self.size);
    std::array comms = {self.comm, other.get()};
    if (self.rank == 1) std::ranges::reverse(comms);
    Batch batch;
    const auto add_calls = [&] {
      for (rf_comm* comm : comms) add_collectives(batch, comm, 50000);
    };
    expect_ok(in_group(add_calls));
    batch.expect_correct();
  });
}

// Ranks first to end - 1, all made by this thread.
std::vector<Comm> join_together(const rf_unique_id& id, int first, int end, int size) {
  std::vector<rf_comm*> handles(end - first);
  const rf_comm_options options = with_timeout();
  expect_ok(in_group([&] {
    for (int rank = end - 1; rank >= first; --rank) {
      const rf_unique_id copy = id;
      expect_ok(create(&copy, rank, size, options, &handles[rank - first]));
    }
  }));
  return {handles.begin(), handles.end()};
}

TEST_P(Group, OneThreadDrivesSeveralRanks) {
  for (const int threads : {1, 2}) {
    run_unconnected_ranks(threads, [](Rank& self) {
      constexpr int kEach = 3;
      const std::vector<Comm> comms =
          join_together(self.id, kEach * self.rank, kEach * (self.rank + 1), kEach * self.size);
      for (int index = 0; index < kEach; ++index) {
        ASSERT_EQ(rf_comm_rank(comms[index].get()), (kEach * self.rank) + index);
      }
      for (const size_t count : {3, less_if_sanitized(70000)}) {
        Batch batch;
        expect_ok(in_group([&] {
          for (const Comm& comm : comms) {
            add_collectives(batch, comm.get(), count / 2);
            add_exchange(batch, comm.get(), count);
          }
        }));
        batch.expect_correct();
      }
      // Requests need no group for that.
      Batch batch;
      for (const Comm& comm : comms) batch.add_request(comm.get(), {kAllReduce, kLarge});
      batch.expect_correct();
      for (const Comm& comm : comms) expect_ok(rf_comm_finalize(comm.get()));
    });
  }
}

TEST_P(Group, FailedCreationIsReportedAndSparesTheOthers) {
  run_unconnected_ranks(1, [](Rank& self) {
    const rf_unique_id lonely = make_id();
    const rf_comm_options patient = with_timeout();
    const rf_comm_options hasty = with_timeout(kShortTimeout);
    std::array<rf_comm*, 3> handles{};
    const rf_status status = in_group([&] {
      expect_ok(create(&self.id, 0, 2, patient, handles.data()));
      expect_ok(create(&lonely, 0, 2, hasty, &handles[1]));
      expect_ok(create(&self.id, 1, 2, patient, &handles[2]));
    });
    expect_error(status, RF_ERROR_TIMEOUT, {"rank 1"});
    const std::vector<Comm> comms(handles.begin(), handles.end());
    EXPECT_TRUE(comms[0] != nullptr && comms[1] == nullptr && comms[2] != nullptr);
  });
}

TEST_P(Group, EndDoesNotWaitForCallsWithARequestOfTheirOwn) {
  run_ranks(2, [](Rank& self) {
    Trial later(self.comm, send_recv(1 - self.rank, 1 - self.rank, kLarge));
    Request request;
    Batch batch;
    expect_ok(in_group([&] {
      if (self.rank == 0) request = start(later);
      batch.add(self.comm, {kAllReduce, kLarge});
    }));
    batch.expect_correct();
    if (self.rank == 0) {
      EXPECT_FALSE(is_done(request));
    }
    self.meet();
    if (self.rank == 1) request = start(later);
    expect_ends_correctly(request, later);
  });
}

TEST_P(Group, MayBeOneRequestAndPersist) {
  const rf_unique_id id = make_id();
  run_ranks(3, [&](Rank& self) {
    const Comm other = join(id, self.rank, self.size);
    for (const bool persistent : {false, true}) {
      Batch batch;
      Completion completion;
      completion.action = [&] { batch.expect_correct(); };
      if (self.rank == 2) self.meet();
      expect_ok(rf_group_start());
      add_exchange(batch, self.comm, 70000);
      add_collectives(batch, other.get(), 5);
      add_collectives(batch, self.comm, 5000);
      const Request request = end_group({.completion = &completion, .persistent = persistent});
      EXPECT_EQ(completion.runs() * (2 - self.rank), 0);
      if (self.rank != 2) self.meet();
      for (int round = 1; round <= (persistent ? 4 : 1); ++round) {
        if (persistent) {
          batch.renew();
          expect_ok(rf_request_start(request.get()));
        }
        if (round % 2 == 1) self.await([&] { return completion.runs() == round; });
        expect_ok(rf_request_wait(request.get()));
        EXPECT_EQ(completion.runs(), round);
      }
    }
  });
}

TEST_P(Group, StartsPersistentRequestsAtItsEnd) {
  run_ranks(2, [](Rank& self) {
    Trial first(self.comm, {kAllReduce, 4});
    Trial second(self.comm, {kAllGather, kLarge});
    const Request request = start(second, {.persistent = true});
    for (int round = 0; round < 3; ++round) {
      second.renew();
      expect_ok(in_group([&] {
        expect_ok(first.run());
        expect_ok(rf_request_start(request.get()));
        self.meet();
        expect_no_fault(second.fault_before_start());
      }));
      expect_no_fault(first.fault_after_success());
      expect_ends_correctly(request, second);
    }
  });
}

TEST_P(Group, EmptyOneEndsAtOnce) {
  expect_ok(in_group([] {}));
  Completion completion;
  expect_ok(rf_group_start());
  const Request request = end_group({.completion = &completion});
  expect_ok(rf_request_wait(request.get()));
  EXPECT_EQ(completion.runs(), 1);
}

TEST_P(Group, RefusedCallTakesItsNumberInTurnAndTheOthersGoOn) {
  run_ranks(2, [](Rank& self) {
    Batch batch;
    const auto add_calls = [&] {
      batch.add(self.comm, {kAllReduce, kLarge});
      expect_refused(self.comm, {kGather, 4, RF_F32, RF_SUM, 2}, {"root"});
      expect_refused(self.comm, send_to(2, 4), {"peer"});
      batch.add(self.comm, {kAllGather, 4});
    };
    if (self.rank == 0) expect_ok(in_group(add_calls));
    if (self.rank == 1) add_calls();
    batch.expect_correct();
    self.meet();
    expect_fails(self.comm, {kAllReduce, 4U + self.rank}, RF_ERROR_MISMATCH, {"call 4"});
  });
}

TEST_P(Group, FailureOfOneCommunicatorIsReportedOnceTheOthersHaveEnded) {
  const rf_unique_id id = make_id();
  for (const bool blocks : {true, false}) {
    run_ranks(2, [&](Rank& self) {
      const Comm healthy = join(id, self.rank, self.size);
      Batch failing;
      Batch working;
      expect_ok(rf_group_start());
      failing.add(self.comm, {kAllReduce, 4U + self.rank});
      failing.add(self.comm, recv_from(1 - self.rank, 4));
      if (self.rank == 0) add_collectives(working, healthy.get(), 50000);
      const rf_status status =
          blocks ? rf_group_end(nullptr) : rf_request_wait(end_group({}).get());
      expect_error(status, RF_ERROR_MISMATCH, {"call 1"});
      if (self.rank == 1) add_collectives(working, healthy.get(), 50000);
      working.expect_correct();
      failing.expect_failed(RF_ERROR_MISMATCH);
    });
  }
}

TEST_P(Group, CommunicatorMayFailOrGoBeforeTheEnd) {
  for (const bool destroys : {false, true}) {
    run_ranks(2, [&](Rank& self) {
      if (self.rank == 1) return;
      Batch batch;
      const rf_status status = in_group([&] {
        batch.add(self.comm, {kAllReduce, 4});
        batch.add_request(self.comm, recv_from(1, 4));
        destroys ? self.leave() : static_cast<void>(rf_comm_abort(self.comm));
      });
      expect_error(status, RF_ERROR_ABORTED);
      batch.expect_failed(RF_ERROR_ABORTED);
    });
  }
}

TEST_P(Group, RefusedEndMakesNoCallButTakesTheirNumbers) {
  run_ranks(2, [](Rank& self) {
    Trial plain(self.comm, {kAllReduce, 4});
    Trial separate(self.comm, {kScan, 4});
    Trial message(self.comm, send_to(1 - self.rank, 4));
    rf_request* handle = nullptr;
    rf_group_options options{};
    options.struct_size = sizeof options;
    options.out_request = &handle;
    // A persistent group takes numbers only when it is started.
    for (const bool persistent : {false, true}) {
      expect_ok(rf_group_start());
      expect_ok(plain.run());
      expect_ok(message.run());
      const Request request = start(separate);
      options.persistent = persistent ? 1 : 0;
      options.reserved = persistent ? 0 : 1;
      const char* cause = persistent ? "persistent" : "reserved";
      expect_error(rf_group_end(&options), RF_ERROR_INVALID_ARGUMENT, {cause});
      EXPECT_EQ(handle, nullptr);
      expect_error(rf_request_wait(request.get()), RF_ERROR_INVALID_ARGUMENT, {cause});
      expect_no_fault(plain.fault_before_start() + separate.fault_before_start());
    }
    make_good_calls(self.comm, 1);
    self.meet();
    expect_fails(self.comm, {kAllReduce, 4U + self.rank}, RF_ERROR_MISMATCH, {"call 4"});
  });
}

TEST_P(Group, CallMayReadWhatAnEarlierOneWrites) {
  run_ranks(3, [](Rank& self) {
    std::array<int64_t, 12> values = {self.rank};
    if (self.rank == 2) self.await_others_blocked();
    expect_ok(in_group([&] {
      for (size_t index = 1; index < values.size(); ++index) {
        const int64_t* earlier = &values.at(index < 3 ? 0 : index - 2);
        expect_ok(rf_all_reduce(self.comm, earlier, &values.at(index), 1, RF_I64, RF_SUM, nullptr));
      }
    }));
    EXPECT_EQ(values,
              (std::array<int64_t, 12>{self.rank, 3, 3, 9, 9, 27, 27, 81, 81, 243, 243, 729}));
  });
}

// Nothing but this thread's rf_group_end could end these waits.
TEST_P(Group, WaitForACallThatWasPutAsideIsRefused) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, {kAllReduce, 4});
    Request request;
    expect_ok(in_group([&] {
      request = start(trial);
      EXPECT_FALSE(is_done(request));
      expect_error(rf_request_wait(request.get()), RF_ERROR_INVALID_ARGUMENT, {"group"});
    }));
    expect_ends_correctly(request, trial);
  });
}

}  // namespace
}  // namespace rf::test
