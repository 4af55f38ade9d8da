// Long runs of mixed calls, in which ranks drift apart and staging memory is reused.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/expect.hpp"
#include "api/support/ranks.hpp"
#include "api/support/request.hpp"
#include "api/support/steps.hpp"

namespace rf::test {
namespace {

using Stress = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Stress);

bool take_step(rf_comm* comm, uint64_t seed) {
  const std::optional<Call> call = step_of(comm, seed);
  return !call || expect_correct(comm, *call, seed, kEachRankChooses);
}

void take_steps(rf_comm* comm, uint64_t first_seed, int steps) {
  Random delays = Random(first_seed).branch(rf_comm_rank(comm));
  for (int step = 0; step < less_if_sanitized(steps); ++step) {
    dawdle(delays);
    if (!take_step(comm, first_seed + step)) return;
  }
  expect_ok(rf_comm_finalize(comm));
}

TEST_P(Stress, ThousandsOfMixedCallsWithRandomDelays) {
  for (const int size : {2, 3, 8}) {
    run_ranks(size, [](Rank& self) { take_steps(self.comm, self.size * 10000, 3000); });
  }
}

TEST_P(Stress, MixedCallsUnderEverySetting) {
  uint64_t seed = 0;
  for (const auto& [algorithm, protocol] : varied_settings(1)) {
    SCOPED_TRACE(std::string(algorithm) + ", " + protocol);
    seed += 1000;
    run_ranks(4, with_settings(algorithm, protocol),
              [&](Rank& self) { take_steps(self.comm, seed, 300); });
  }
}

// Steps that one rank makes together, in a way of its own.
class Stretch {
 public:
  Stretch(std::span<rf_comm* const> comms, uint64_t first_seed, uint64_t steps, Random& random) {
    enum Way : uint8_t { kOneByOne, kRequests, kGroup, kGroupAsRequest, kPersistentGroup };
    const uint64_t way = random.below(kPersistentGroup + 1);
    if (way >= kGroup) expect_ok(rf_group_start());
    for (uint64_t seed = first_seed; seed < first_seed + steps; ++seed) {
      rf_comm* comm = comms[Random(~seed).below(comms.size())];
      const std::optional<Call> call = step_of(comm, seed);
      if (!call) continue;
      if (way == kOneByOne) {
        expect_correct_as(kStyles.at(random.below(kStyles.size())), comm, *call, seed);
      } else if (way == kRequests || (way == kGroup && random.below(4) == 0)) {
        batch_.add_request(comm, *call, seed, kEachRankChooses);
      } else {
        batch_.add(comm, *call, seed, kEachRankChooses);
      }
    }
    if (way == kGroup) expect_ok(rf_group_end(nullptr));
    if (way > kGroup) group_ = end_group({.persistent = way == kPersistentGroup});
    if (way == kPersistentGroup) expect_ok(rf_request_start(group_.get()));
  }
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch() {
    if (group_) expect_ok(rf_request_wait(group_.get()));
    batch_.expect_correct();
  }

 private:
  Batch batch_;
  Request group_;
};

// Up to three stretches are under way while the next is made.
void take_steps_in_any_way(std::span<rf_comm* const> comms, uint64_t first_seed, int steps) {
  Random random = Random(first_seed).branch(rf_comm_rank(comms[0]));
  const uint64_t end = first_seed + less_if_sanitized(steps);
  std::deque<Stretch> open;
  for (uint64_t seed = first_seed; seed < end && !testing::Test::HasFailure();) {
    const uint64_t length = std::min(end - seed, 1 + random.below(12));
    open.emplace_back(comms, seed, length, random);
    seed += length;
    dawdle(random);
    for (const size_t most = random.below(4); open.size() > most;) open.pop_front();
  }
  for (rf_comm* comm : comms) {
    if (!testing::Test::HasFailure()) expect_ok(rf_comm_finalize(comm));
  }
  // A rank that gave up must not leave its own requests, or the others', waiting for it.
  for (rf_comm* comm : comms) {
    if (testing::Test::HasFailure()) rf_comm_abort(comm);
  }
}

TEST_P(Stress, EachRankMixesRequestsGroupsAndBlockingCallsInItsOwnWay) {
  for (const int size : {2, 3, 7}) {
    const rf_unique_id id = make_id();
    run_ranks(size, [&](Rank& self) {
      const Comm reversed = join(id, self.size - 1 - self.rank, self.size);
      ASSERT_TRUE(reversed != nullptr);
      take_steps_in_any_way(std::array{self.comm, reversed.get()}, self.size * 10000, 1500);
    });
  }
}

TEST_P(Stress, RequestsAndGroupsUnderEverySetting) {
  uint64_t seed = 0;
  for (const auto& [algorithm, protocol] : varied_settings(2)) {
    SCOPED_TRACE(std::string(algorithm) + ", " + protocol);
    seed += 1000;
    run_ranks(3, with_settings(algorithm, protocol),
              [&](Rank& self) { take_steps_in_any_way({&self.comm, 1}, seed, 200); });
  }
}

// With no work between calls, and more calls than a 16-bit sequence number can tell apart.
TEST_P(Stress, BackToBackTinyCalls) {
  run_ranks(2, [](Rank& self) {
    for (int64_t call = 0; call < less_if_sanitized(70000); ++call) {
      int64_t value = call + self.rank;
      if (!expect_ok(rf_all_reduce(self.comm, &value, &value, 1, RF_I64, RF_SUM, nullptr))) return;
      ASSERT_EQ(value, (2 * call) + 1);
    }
  });
}

TEST_P(Stress, RanksThatOnlySendDoNotOverrunASlowOne) {
  for (const Function function : {kBroadcast, kReduce}) {
    run_ranks(3, [&](Rank& self) {
      const int slow = function == kBroadcast ? 2 : 0;
      for (size_t call = 0; call < 1500; ++call) {
        if (self.rank == slow && call % 300 == 0) self.await_others_blocked();
        if (!expect_correct(self.comm, {function, call % 7 == 0 ? call * 10 : 3}, call)) return;
      }
    });
  }
}

// Data that looks like the flags or call numbers of a later call must not be taken for them.
TEST_P(Stress, PayloadIsNeverMistakenForAFlag) {
  run_ranks(2, [](Rank& self) {
    Random random(0);
    for (uint32_t call = 1; call < 3000; ++call) {
      const size_t count = 1 + random.below(uint64_t{1} << random.below(14));
      const auto word = [&](int rank) { return call + 1 + ((call + rank) % 8); };
      const std::vector<uint32_t> send(count, word(self.rank));
      std::vector<uint32_t> recv(count);
      expect_ok(rf_all_reduce(self.comm, send.data(), recv.data(), count, RF_U32, RF_SUM, nullptr));
      ASSERT_TRUE(recv == std::vector<uint32_t>(count, word(0) + word(1))) << "call " << call;
    }
  });
}

TEST_P(Stress, CallsLargerThanAllStagingMemory) {
  run_ranks(2, [](Rank& self) {
    for (const Function function : kBasicCollectives) {
      if (is_skipped_if_sanitized(function)) continue;
      expect_correct(self.comm, call_of_size(function, less_if_sanitized(33 * kMiB) + 8, self.size),
                     function, kEachRankChooses);
    }
  });
}

TEST_P(Stress, BarrierWaitsForEveryRank) {
  const Shared<std::atomic<int>> arrivals;
  run_ranks(5, [&](Rank& self) {
    Random delays(self.rank);
    for (int round = 1; round <= 500; ++round) {
      dawdle(delays);
      ++*arrivals;
      if (!expect_ok(rf_barrier(self.comm, nullptr))) return;
      ASSERT_GE(arrivals->load(), round * self.size);
    }
  });
}

TEST_P(Stress, DozensOfRanks) {
  run_ranks(kSanitized ? 24 : 64, [](Rank& self) {
    for (const Function function : kDataCollectives) {
      for (const size_t bytes : {size_t{256}, less_if_sanitized(300 * kKiB)}) {
        Call call = call_of_size(function, bytes, self.size);
        call.root = self.size - 1;
        expect_correct(self.comm, call, function, kEachRankChooses);
      }
    }
    take_steps(self.comm, 0, 30);
  });
}

TEST_P(Stress, OneThreadAlternatesBetweenCommunicators) {
  const std::array ids = {make_id(), make_id(), make_id()};
  run_ranks(4, [&](Rank& self) {
    const Comm reversed = join(ids[2], 3 - self.rank, 4);
    const Comm pair = join(ids.at(self.rank % 2), self.rank / 2, 2);
    ASSERT_TRUE(reversed && pair);
    const std::array comms = {self.comm, reversed.get(), pair.get()};
    for (uint64_t seed = 0; seed < less_if_sanitized(900U); ++seed) {
      if (!take_step(comms.at(Random(~seed).below(comms.size())), seed)) return;
    }
  });
}

TEST_P(Stress, ThreadsUseCommunicatorsAtOnce) {
  const std::array ids = {make_id(), make_id()};
  run_ranks(2, [&](Rank& self) {
    // As processes, each rank of the job holds two ranks of the last communicator.
    const auto work = [&](int id, int rank, int size) {
      const Comm comm = join(ids.at(id), rank, size);
      if (comm) take_steps_in_any_way(std::array{comm.get()}, size * 1000, 500);
    };
    const std::jthread first(work, 0, self.rank, 2);
    const std::jthread second(work, 1, self.rank, 4);
    const std::jthread third(work, 1, self.rank + 2, 4);
    take_steps(self.comm, 0, 500);
  });
}

TEST_P(Stress, FailureOfOneCommunicatorSparesAnother) {
  const rf_unique_id id = make_id();
  run_ranks(3, [&](Rank& self) {
    const Comm other = join(id, self.rank, self.size);
    expect_fails(self.comm, {kAllReduce, self.rank == 0 ? 1U : 2U}, RF_ERROR_MISMATCH);
    self.leave();
    expect_usable(other.get());
  });
}

}  // namespace
}  // namespace rf::test
