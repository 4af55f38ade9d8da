// Messages between two ranks.
#include <array>
#include <utility>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"

namespace rf::test {
namespace {

using SendRecv = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(SendRecv);

// More than staging memory can hold, so the send cannot return before its receive is posted.
constexpr size_t kHugeCount = 34 * kMiB / sizeof(float);

// Rank 0's or rank 1's side of a message from rank 0 to rank 1.
Call message(const Rank& self, size_t count, rf_dtype dtype = RF_F32) {
  return self.rank == 0 ? send_to(1, count, dtype) : recv_from(0, count, dtype);
}

TEST_P(SendRecv, MessagesOfEverySizeArriveInOrder) {
  for (const char* protocol : kProtocols) {
    run_ranks(2, with_settings(nullptr, protocol), [](Rank& self) {
      uint64_t seed = 0;
      for (size_t bytes = 1; bytes <= less_if_sanitized(2 * kMiB); bytes *= 2) {
        for (const size_t count : {bytes + 1, size_t{0}, bytes - 1, bytes}) {
          expect_correct(self.comm, message(self, count, RF_BYTE), ++seed);
        }
      }
      for (rf_dtype dtype = RF_I8; dtype <= kLastDtype; ++dtype) {
        expect_correct(self.comm, message(self, 1001, dtype), ++seed);
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(SendRecv, SenderDoesNotOverrunASlowReceiver) {
  run_ranks(2, [](Rank& self) {
    for (size_t index = 0; index < 3000; ++index) {
      if (self.rank == 1 && index % 1000 == 0) self.await_blocked(0);
      if (!expect_correct(self.comm, message(self, index % 100), index)) return;
    }
    expect_correct(self.comm, message(self, kHugeCount));
  });
}

TEST_P(SendRecv, EachPairHasItsOwnOrder) {
  run_ranks(5, [](Rank& self) {
    const auto seed = [](int sender, int index) { return (10 * sender) + index; };
    if (self.rank == 0) self.await_others_blocked();
    for (int index = 0; index < 3; ++index) {
      if (self.rank != 0) expect_correct(self.comm, send_to(0, 9), seed(self.rank, index));
      for (int sender = 4; self.rank == 0 && sender > 0; --sender) {
        expect_correct(self.comm, recv_from(sender, 9), seed(sender, index));
      }
    }
  });
}

TEST_P(SendRecv, RingInterleavesWithCollectives) {
  run_ranks(4, [](Rank& self) {
    for (size_t count = 0; count < 300000; count = (3 * count) + 1) {
      Call first = send_to((self.rank + 1) % self.size, count);
      Call second = recv_from((self.rank + self.size - 1) % self.size, count);
      if (self.rank % 2 == 1) std::swap(first, second);
      expect_correct(self.comm, first, count);
      expect_correct(self.comm, {kAllReduce, count}, count + 1);
      expect_correct(self.comm, second, count + 2);
      expect_correct(self.comm, {kBroadcast, count}, count + 3);
    }
    expect_ok(rf_comm_finalize(self.comm));
  });
}

// Short, in several pieces, and so long that it waits for its receive.
constexpr std::array<size_t, 6> kCounts = {0, 1, 300, 40000, 65537, less_if_sanitized(400000)};

TEST_P(SendRecv, ShiftsRoundARingNeedNoSafeOrder) {
  for (const int size : {1, 2, 7}) {
    run_ranks(size, [](Rank& self) {
      uint64_t seed = 0;
      for (const size_t count : kCounts) {
        for (const int shift : {0, 1, self.size - 1}) {
          Call call = send_recv((self.rank + shift) % self.size,
                                (self.rank + self.size - shift) % self.size, count, shift);
          expect_correct(self.comm, call, ++seed);
          call.shape = ++seed;  // The two halves then differ in length.
          expect_correct(self.comm, call, seed);
        }
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(SendRecv, EitherHalfMayBeLeftOutOrPairWithAPlainCall) {
  run_ranks(3, [](Rank& self) {
    for (const size_t count : kCounts) {
      const std::array halves = {send_recv(1, RF_NO_RANK, count), send_recv(2, 0, count),
                                 send_recv(RF_NO_RANK, 1, count)};
      const std::array plain = {send_to(1, count, RF_F32, 8), send_recv(2, 0, count, 8),
                                recv_from(1, count, RF_F32, 8)};
      expect_correct(self.comm, halves.at(self.rank), count);
      expect_correct(self.comm, plain.at(self.rank), count + 1);
      expect_correct(self.comm, send_recv(RF_NO_RANK, RF_NO_RANK, count));
    }
    expect_ok(rf_comm_finalize(self.comm));
  });
}

// Each tag's messages keep their order, while each side interleaves the tags in its own way.
void post_tagged_messages(Batch& batch, const Rank& self, bool sending, int peer, uint64_t seed) {
  constexpr std::array kTags = {0, 1, 70000, INT32_MAX};
  std::vector<size_t> turns(8 * kTags.size());
  for (size_t index = 0; index < turns.size(); ++index) turns[index] = index % kTags.size();
  Random(seed).branch(sending ? 1 : 0).shuffle(turns);
  std::array<uint64_t, kTags.size()> made{};
  for (const size_t turn : turns) {
    const uint64_t message = (1000 * seed) + (100 * turn) + made.at(turn)++;
    const size_t count = kCounts.at(Random(message).below(kCounts.size()));
    batch.add_request(
        self.comm, (sending ? send_to : recv_from)(peer, count, RF_F32, kTags.at(turn)), message);
  }
}

TEST_P(SendRecv, EachTagHasItsOwnOrder) {
  for (size_t turn = 0; turn < kProtocols.size(); ++turn) {
    run_ranks(2, with_settings(nullptr, kProtocols.at(turn)), [&](Rank& self) {
      // The sender is first, then the receiver, and then neither.
      for (const int first : {0, 1, 2}) {
        if (is_skipped_if_sanitized(turn + first)) continue;
        Batch batch;
        if (self.rank != first) self.meet();
        post_tagged_messages(batch, self, self.rank == 0, 1 - self.rank, first);
        if (self.rank == first) self.meet();
        batch.expect_correct(first);
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(SendRecv, BlockingReceiveLooksPastMessagesWithOtherTags) {
  run_ranks(2, [](Rank& self) {
    constexpr int kTags = 600;  // More than the ring between two ranks holds.
    const auto count = [](int tag) { return tag % 20 == 0 ? kCounts.at(tag / 20 % 6) : 2; };
    Batch sends;
    for (int tag = 0; self.rank == 0 && tag < kTags; ++tag) {
      sends.add_request(self.comm, send_to(1, count(tag), RF_F32, tag), tag);
    }
    for (int tag = kTags - 1; self.rank == 1 && tag >= 0; --tag) {
      if (!expect_correct(self.comm, recv_from(0, count(tag), RF_F32, tag), tag)) return;
    }
    sends.expect_correct();
    expect_ok(rf_comm_finalize(self.comm));
  });
}

TEST_P(SendRecv, RankMaySendToItself) {
  for (const int size : {1, 2}) {
    run_ranks(size, [](Rank& self) {
      for (size_t tag = 0; tag < kCounts.size(); ++tag) {
        Trial send(self.comm, send_to(self.rank, kCounts.at(tag), RF_F32, tag), tag);
        expect_no_fault(send.run_and_find_fault());
        send.overwrite_buffers();
      }
      for (size_t tag = kCounts.size(); tag-- > 0;) {
        expect_correct(self.comm, recv_from(self.rank, kCounts.at(tag), RF_F32, tag), tag);
      }
      for (const bool sends_first : {false, true}) {
        Batch batch;
        post_tagged_messages(batch, self, sends_first, self.rank, 0);
        post_tagged_messages(batch, self, !sends_first, self.rank, 0);
        batch.expect_correct();
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_P(SendRecv, MessageToItselfIsCheckedLikeAnyOther) {
  for (const int size : {1, 2}) {
    run_ranks(size, [](Rank& self) {
      if (self.rank == 1) return;
      expect_correct(self.comm, send_to(0, 4));
      expect_fails(self.comm, recv_from(0, 6), RF_ERROR_MISMATCH, {"count=4", "count=6"});
      expect_ended_by(self.comm, RF_ERROR_MISMATCH, {0});
    });
    run_ranks(size, [](Rank& self) {
      if (self.rank == 1) return;
      expect_correct(self.comm, send_to(0, 4));
      expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH, {"rank 0"});
    });
    run_ranks(size, [](Rank& self) {
      if (self.rank == 1) return;
      Trial trial(self.comm, recv_from(0, 4));
      expect_error(run_as(kWaited, trial, kShortTimeout), RF_ERROR_TIMEOUT, {"rank 0"});
    });
  }
}

TEST_P(SendRecv, MessageThatWasSetAsideIsCheckedAndNotForgotten) {
  for (const size_t count : kCounts) {
    for (const bool is_received : {false, true}) {
      run_ranks(2, [&](Rank& self) {
        if (self.rank == 0) {
          Trial odd(self.comm, send_to(1, count, RF_F32, 5));
          const Request request = start(odd);
          expect_one_of(Trial(self.comm, send_to(1, 4)).run(), {RF_OK, RF_ERROR_MISMATCH});
          expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH, {"rank 0"});
          return;
        }
        expect_correct(self.comm, recv_from(0, 4));
        if (is_received) {
          expect_fails(self.comm, recv_from(0, count + 1, RF_F32, 5), RF_ERROR_MISMATCH, {"tag=5"});
        }
        expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH, {"rank 0"});
      });
    }
  }
}

TEST_P(SendRecv, WrongTagTimesOutAndIsNamed) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) expect_correct(self.comm, send_to(1, 4, RF_F32, 7));
    self.meet();
    if (self.rank == 0) return;
    expect_error(Trial(self.comm, recv_from(0, 4, RF_F32, 8)).run(kShortTimeout), RF_ERROR_TIMEOUT,
                 {"rank 0", "tag 8"});
  });
}

TEST_P(SendRecv, MessagesTakeNoCallNumber) {
  run_ranks(3, [](Rank& self) {
    make_good_calls(self.comm, 1);
    if (self.rank < 2) expect_correct(self.comm, message(self, 4));
    if (self.rank == 0) expect_fails(self.comm, send_to(7, 4), RF_ERROR_INVALID_ARGUMENT);
    if (self.rank == 1) expect_fails(self.comm, recv_from(7, 4), RF_ERROR_INVALID_ARGUMENT);
    make_good_calls(self.comm, 1);
    self.meet();
    expect_fails(self.comm, {kAllReduce, self.rank == 2 ? 1U : 2U}, RF_ERROR_MISMATCH, {"call 3"});
  });
}

TEST_P(SendRecv, DisagreementIsAMismatchOnEveryRank) {
  const std::vector<std::pair<Call, Call>> cases = {
      {send_to(1, 4), recv_from(0, 6)},         {send_to(1, 6), recv_from(0, 4)},
      {send_to(1, 4), recv_from(0, 4, RF_I32)}, {send_to(1, 4), recv_from(0, 16, RF_BYTE)},
      {send_to(1, 0), recv_from(0, 4)},         {send_to(1, 4), recv_from(0, 0)},
      {send_to(1, 0), recv_from(0, 0, RF_I32)}, {send_to(1, 1), recv_from(0, kMiB)},
      {send_to(1, kMiB), recv_from(0, 1)},      {send_to(1, kMiB), recv_from(0, kMiB + 1)},
  };
  for (const auto& [send, recv] : cases) {
    run_ranks(3, [&](Rank& self) {
      if (self.rank == 1) {
        expect_fails(self.comm, recv, RF_ERROR_MISMATCH,
                     {"rank 0", "rank 1", std::to_string(send.count), std::to_string(recv.count),
                      rf_dtype_name(send.dtype), rf_dtype_name(recv.dtype)});
      } else if (self.rank == 0) {
        Trial trial(self.comm, send);
        expect_correct_or(RF_ERROR_MISMATCH, trial);
      }
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_MISMATCH);
      expect_ended(self.comm, RF_ERROR_MISMATCH);
      EXPECT_EQ(failure_of(self.comm).call, 0U);
    });
  }
}

TEST_P(SendRecv, MessageOutlivesItsSender) {
  for (const size_t count : {0, 5, 5000, 500000}) {
    run_ranks(2, [&](Rank& self) {
      // Unless its send blocks, rank 0 is gone by then.
      if (self.rank == 1) self.await_blocked(0);
      expect_correct(self.comm, message(self, count));
      if (self.rank == 0) return self.leave();
      expect_fails(self.comm, message(self, count), RF_ERROR_PEER_LOST, {"rank 0"});
    });
  }
}

TEST_P(SendRecv, DepartureOfAThirdRankDisturbsNoMessage) {
  run_ranks(3, [](Rank& self) {
    if (self.rank == 2) return self.leave();
    self.await_end(2);
    if (self.rank == 0) self.await_blocked(1);
    expect_correct(self.comm, message(self, 500000));
  });
}

TEST_P(SendRecv, UnmatchedCallTimesOut) {
  for (const Call& call : {recv_from(1, 4), recv_from(1, 0), send_to(1, kHugeCount)}) {
    run_ranks(2, [&](Rank& self) {
      if (self.rank == 1) return;
      expect_error(Trial(self.comm, call).run(kShortTimeout), RF_ERROR_TIMEOUT, {"rank 1"});
      expect_ended_by(self.comm, RF_ERROR_TIMEOUT, {1});
      EXPECT_EQ(failure_of(self.comm).call, 0U);
    });
  }
}

TEST_P(SendRecv, RanksThatBothReceiveTimeOut) {
  run_ranks(2, [](Rank& self) {
    Trial trial(self.comm, recv_from(1 - self.rank, 4));
    expect_error(trial.run(self.rank == 0 ? kShortTimeout : 0), RF_ERROR_TIMEOUT);
  });
}

TEST_P(SendRecv, FinalizeReportsAMessageThatWasNeverReceived) {
  for (const size_t count : {size_t{0}, size_t{4}, kHugeCount}) {
    run_ranks(2, [&](Rank& self) {
      Trial trial(self.comm, message(self, count));
      self.meet();
      if (self.rank == 1) self.await_blocked(0);
      if (!wiring().uses_network()) {
        if (self.rank == 0) expect_correct_or(RF_ERROR_MISMATCH, trial);
        expect_error(rf_comm_finalize(self.comm), RF_ERROR_MISMATCH, {"rank 0"});
      } else if (self.rank == 0) {
        // The message may still be on its way when its receiver leaves. Then only the sender knows.
        expect_one_of(trial.run(), {RF_OK, RF_ERROR_MISMATCH, RF_ERROR_PEER_LOST});
        expect_one_of(rf_comm_finalize(self.comm), {RF_ERROR_MISMATCH, RF_ERROR_PEER_LOST});
      } else {
        expect_one_of(rf_comm_finalize(self.comm), {RF_OK, RF_ERROR_MISMATCH});
      }
    });
  }
}

bool probe(const Rank& self, int peer, int tag) {
  int found = -1;
  expect_ok(rf_probe(self.comm, peer, tag, &found));
  return found != 0;
}

TEST_P(SendRecv, ProbeSeesOnlyMessagesThatHaveNoReceive) {
  for (const size_t count : {0, 5, 50000, 300000}) {
    run_ranks(2, [&](Rank& self) {
      Batch batch;
      if (self.rank == 0) {
        self.meet();
        for (const int tag : {1, 2, 3})
          batch.add_request(self.comm, send_to(1, count, RF_F32, tag));
      } else {
        batch.add_request(self.comm, recv_from(0, count, RF_F32, 1));
        EXPECT_FALSE(probe(self, 0, 3));
        self.meet();
        self.await([&] { return probe(self, 0, 3); });
        EXPECT_TRUE(probe(self, 0, 2) && !probe(self, 0, 1) && !probe(self, 1, 2));
        for (const int tag : {3, 2}) batch.add_request(self.comm, recv_from(0, count, RF_F32, tag));
        EXPECT_FALSE(probe(self, 0, 3));
      }
      batch.expect_correct();
    });
  }
}

TEST_P(SendRecv, ProbeTellsOfARankThatHasLeftOnceNothingOfItsIsLeft) {
  run_ranks(2, [](Rank& self) {
    if (self.rank == 0) {
      expect_correct(self.comm, message(self, 5));
      return self.leave();
    }
    int found = 0;
    self.await([&] { return rf_probe(self.comm, 0, 1, &found) == RF_ERROR_PEER_LOST; });
    EXPECT_TRUE(probe(self, 0, 0));
    expect_correct(self.comm, message(self, 5));
    expect_error(rf_probe(self.comm, 0, 0, &found), RF_ERROR_PEER_LOST, {"rank 0"});
  });
}

TEST_P(SendRecv, ProbeReportsBadArgumentsAndFailures) {
  run_ranks(2, [](Rank& self) {
    int found = 0;
    expect_error(rf_probe(self.comm, 2, 0, &found), RF_ERROR_INVALID_ARGUMENT, {"peer"});
    expect_error(rf_probe(self.comm, 0, -1, &found), RF_ERROR_INVALID_ARGUMENT, {"tag"});
    self.meet();
    if (self.rank == 1) expect_ok(rf_comm_abort(self.comm));
    self.await([&] { return rf_probe(self.comm, 1, 0, &found) == RF_ERROR_ABORTED; });
    EXPECT_EQ(failure_of(self.comm).ranks, std::vector{1});
  });
}

}  // namespace
}  // namespace rf::test
