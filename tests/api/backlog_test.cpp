// Calls that stand in line behind other calls, and messages that lie behind other messages.
#include <chrono>
#include <thread>
#include <vector>

#include "api/support/ranks.hpp"
#include "api/support/request.hpp"

namespace rf::test {
namespace {

constexpr int kWantedTag = 1;

Call wanted(const Rank& self) {
  return self.rank == 0 ? recv_from(1, 1, RF_F32, kWantedTag) : send_to(0, 1, RF_F32, kWantedTag);
}

rf_call_options asking_for(rf_request*& request) {
  rf_call_options options{};
  options.struct_size = sizeof options;
  options.out_request = &request;
  return options;
}

TEST(Backlog, MessageBehindManyOthersOutlivesItsSender) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) {
      expect_correct(self.comm, wanted(self));
      return;
    }
    expect_correct(self.comm, send_to(0, 1));
    self.await_blocked(0);
    const float value = 0;
    for (int index = 0; index < 200; ++index) {
      expect_ok(rf_send(self.comm, &value, 1, RF_F32, 0, nullptr));
    }
    expect_correct(self.comm, wanted(self));
    self.leave();
  });
}

TEST(Backlog, SenderWaitsOnceTooMuchHasBeenSetAside) {
  // 16 MiB in messages that would each leave at once, and then an empty one.
  constexpr int kMessages = 129;
  constexpr size_t kBytes = 128 * kKiB;
  run_ranks(2, [&](Rank& self) {
    std::vector<std::vector<char>> data;
    data.reserve(kMessages);
    for (int index = 0; index < kMessages; ++index) {
      data.emplace_back(index + 1 < kMessages ? kBytes : 0, self.rank * index);
    }
    if (self.rank == 0) {
      expect_correct(self.comm, wanted(self));
      self.meet();
      for (int index = 0; std::vector<char>& message : data) {
        expect_ok(rf_recv(self.comm, message.data(), message.size(), RF_BYTE, 1, nullptr));
        EXPECT_TRUE(message == std::vector<char>(message.size(), index++));
      }
    } else {
      std::vector<Request> requests;
      for (const std::vector<char>& message : data) {
        rf_request* request = nullptr;
        const rf_call_options options = asking_for(request);
        expect_ok(rf_send(self.comm, message.data(), message.size(), RF_BYTE, 0, &options));
        requests.emplace_back(request);
      }
      expect_correct(self.comm, wanted(self));
      EXPECT_TRUE(is_done(requests.front()));
      EXPECT_FALSE(is_done(requests[kMessages - 2]) || is_done(requests.back()));
      self.meet();
    }
    expect_ok(rf_comm_finalize(self.comm));
  });
}

TEST(Backlog, FinalizeWaitsForAMessageThatWasOnlySetAside) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 1) expect_correct(self.comm, send_to(0, 1));
    expect_correct(self.comm, wanted(self));
    if (self.rank == 0) {
      self.leave();
    } else {
      expect_error(rf_comm_finalize(self.comm), RF_ERROR_PEER_LOST, {"rank 0"});
    }
  });
}

TEST(Backlog, ReceivesPostedAheadDoNotTimeOutWhileEarlierOnesEnd) {
  constexpr int kMessages = 12;
  run_ranks(2, with_timeout(kModerateTimeout), [](Rank& self) {
    Batch batch;
    for (int tag = 0; tag < kMessages; ++tag) {
      if (self.rank == 0) {
        batch.add_request(self.comm, recv_from(1, 1, RF_F32, tag));
      } else {
        std::this_thread::sleep_for(std::chrono::duration<double>(kModerateTimeout / 10));
        expect_correct(self.comm, send_to(0, 1, RF_F32, tag));
      }
    }
    batch.expect_correct();
  });
}

TEST(Backlog, CollectiveBehindAStalledOneKeepsItsOwnTimeout) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 1) return;
    Trial first(self.comm, {kAllReduce, 4});
    const Request request = start(first);
    expect_error(Trial(self.comm, {kAllGather, 4}).run(kShortTimeout), RF_ERROR_TIMEOUT,
                 {"call 1", "rank 1"});
  });
}

TEST(Backlog, SplitWaitsForALateRankAsLongAsItsOptionsSay) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 1) return;
    rf_comm* copy = nullptr;
    const rf_comm_options hasty = with_timeout(kShortTimeout);
    expect_error(rf_comm_dup(self.comm, &hasty, &copy), RF_ERROR_TIMEOUT, {"rank 1"});
  });
}

TEST(Backlog, SplitInARefusedGroupTakesItsNumber) {
  run_ranks(2, [](Rank& self) {
    rf_comm* copy = nullptr;
    if (self.rank == 0) {
      const rf_status status = in_group([&] {
        const float value = 0;
        expect_ok(rf_send(self.comm, &value, 1, RF_F32, 1, nullptr));
        expect_ok(rf_comm_dup(self.comm, nullptr, &copy));
      });
      expect_error(status, RF_ERROR_INVALID_ARGUMENT, {"both create communicators and make calls"});
    }
    expect_error(rf_comm_dup(self.comm, nullptr, &copy), RF_ERROR_MISMATCH, {"call 1"});
  });
}

TEST(Backlog, PersistentCallWithBadOptionsTakesNoNumber) {
  run_ranks(2, [](Rank& self) {
    rf_request* request = nullptr;
    rf_call_options options = asking_for(request);
    options.timeout_seconds = -5;
    options.persistent = 1;
    if (self.rank == 0) expect_error(rf_barrier(self.comm, &options), RF_ERROR_INVALID_ARGUMENT);
    expect_usable(self.comm);
  });
}

TEST(Backlog, CallbackOfAGroupMayUseACommunicatorWhosePartEndedFirst) {
  run_ranks(2, [](Rank& self) {
    rf_comm* handle = nullptr;
    ASSERT_TRUE(expect_ok(rf_comm_dup(self.comm, nullptr, &handle)));
    const Comm other(handle);
    if (self.rank == 1) {
      expect_ok(rf_barrier(self.comm, nullptr));
      self.meet();
      self.await_blocked(0);
      expect_ok(rf_barrier(other.get(), nullptr));
      expect_correct(self.comm, recv_from(0, 1));
      expect_correct(self.comm, wanted(self));
      return;
    }
    Completion completion;
    completion.action = [&] { expect_correct(self.comm, send_to(1, 1)); };
    expect_ok(rf_group_start());
    expect_ok(rf_barrier(self.comm, nullptr));
    expect_ok(rf_barrier(other.get(), nullptr));
    const Request request = end_group({.completion = &completion});
    self.meet();
    EXPECT_FALSE(is_done(request));
    expect_correct(self.comm, wanted(self));
    expect_ok(rf_request_wait(request.get()));
  });
}

}  // namespace
}  // namespace rf::test
