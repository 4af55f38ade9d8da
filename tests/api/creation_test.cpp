// Making communicators, and what can go wrong with it.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "api/support/expect.hpp"
#include "api/support/file_store.hpp"
#include "api/support/ranks.hpp"

namespace rf::test {
namespace {

using Creation = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Creation);

// For a creation that must fail.
rf_status try_create(const rf_unique_id* id, int rank, int size, double timeout = kLongTimeout) {
  rf_comm* comm = nullptr;
  const rf_status status = create(id, rank, size, with_timeout(timeout), &comm);
  EXPECT_TRUE(Comm(comm) == nullptr);
  return status;
}

TEST_P(Creation, RanksMayArriveInAnyOrder) {
  std::vector<int> order = {0, 1, 2};
  do {
    run_unconnected_ranks(3, [&](Rank& self) {
      for (size_t turn = 0; order[turn] != self.rank; ++turn) self.await_blocked(order[turn]);
      if (!expect_ok(self.connect())) return;
      EXPECT_EQ(rf_comm_rank(self.comm), self.rank);
      EXPECT_EQ(rf_comm_size(self.comm), 3);
      expect_usable(self.comm);
      const Failure none = failure_of(self.comm);
      EXPECT_TRUE(none.status == RF_OK && none.ranks.empty() && none.call == 0);
    });
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(Creation, SucceedsEverywhereAlthoughRanksDestroyAtOnce) {
  std::vector<rf_unique_id> ids(50);
  std::ranges::generate(ids, make_id);
  run_unconnected_ranks(4, [&](Rank& self) {
    for (const rf_unique_id& id : ids) ASSERT_TRUE(join(id, self.rank, self.size) != nullptr);
  });
}

TEST_P(Creation, RefusesBadArguments) {
  run_unconnected_ranks(1, [](Rank& self) {
    constexpr rf_status kInvalid = RF_ERROR_INVALID_ARGUMENT;
    expect_error(try_create(nullptr, 0, 2), kInvalid, {"id"});
    for (const int rank : {-1, 2}) expect_error(try_create(&self.id, rank, 2), kInvalid, {"rank"});
    for (const int size : {0, -1}) expect_error(try_create(&self.id, 0, size), kInvalid, {"size"});
    expect_one_of(try_create(&self.id, 0, 1 << 30), {kInvalid, RF_ERROR_UNSUPPORTED});
    for (const int filler : {0, 0xAB}) {
      rf_unique_id garbage{};
      std::memset(&garbage, filler, sizeof garbage);
      expect_error(try_create(&garbage, 0, 2), kInvalid, {"id"});
    }
  });
}

TEST_P(Creation, AbsentRankIsNamedAtTheTimeout) {
  for (const int absent : {0, 1}) {
    run_unconnected_ranks(1, [&](Rank& self) {
      expect_error(try_create(&self.id, 1 - absent, 2, kShortTimeout), RF_ERROR_TIMEOUT,
                   {"rank " + std::to_string(absent)});
    });
  }
  run_unconnected_ranks(3, [](Rank& self) {
    self.meet();
    expect_error(try_create(&self.id, self.rank, 4, kModerateTimeout), RF_ERROR_TIMEOUT,
                 {"rank 3"});
  });
}

TEST_P(Creation, DuplicateRankIsAMismatch) {
  for (const int rank : {0, 1}) {
    // Nobody claims rank 2, so the communicator cannot be complete before the duplicate arrives.
    run_unconnected_ranks(3, [&](Rank& self) {
      self.await_turn();
      expect_error(try_create(&self.id, self.rank == 2 ? rank : self.rank, 3), RF_ERROR_MISMATCH,
                   {"rank " + std::to_string(rank)});
    });
  }
}

TEST_P(Creation, DifferingSizesAreAMismatch) {
  for (const int dissenter : {0, 1}) {
    run_unconnected_ranks(2, [&](Rank& self) {
      expect_error(try_create(&self.id, self.rank, self.rank == dissenter ? 5 : 2),
                   RF_ERROR_MISMATCH, {"size", "2", "5"});
    });
  }
}

TEST_P(Creation, DifferingSettingsAreAMismatch) {
  run_unconnected_ranks(3, [](Rank& self) {
    expect_error(self.connect(with_settings(self.rank == 1 ? "one_shot" : "two_shot", nullptr)),
                 RF_ERROR_MISMATCH, {"algorithm", "one_shot", "two_shot"});
  });
  run_unconnected_ranks(3, [](Rank& self) {
    expect_error(self.connect(with_settings(nullptr, self.rank == 0 ? "ll" : "auto")),
                 RF_ERROR_MISMATCH, {"protocol", "ll", "auto"});
  });
}

TEST_P(Creation, UsedIdAdmitsNobodyElse) {
  run_ranks(2, [](Rank& self) {
    for (const int rank : {0, 1}) {
      if (self.rank == 0) {
        expect_one_of(try_create(&self.id, rank, 2, kShortTimeout),
                      {RF_ERROR_TIMEOUT, RF_ERROR_MISMATCH, RF_ERROR_INVALID_ARGUMENT});
      }
      expect_usable(self.comm);
    }
  });
}

TEST_P(Creation, RankOfAnotherJobDoesNotCount) {
  const rf_unique_id other_job = make_id();
  run_unconnected_ranks(2, [&](Rank& self) {
    if (self.rank == 1) {
      self.await_blocked(0);
      expect_error(try_create(&other_job, 1, 2, kShortTimeout), RF_ERROR_TIMEOUT);
    }
    if (expect_ok(self.connect())) expect_usable(self.comm);
  });
}

std::vector<int> last_ranks() {
  rf_error_info info{};
  expect_ok(rf_get_last_error(&info));
  EXPECT_STREQ(info.message, rf_last_error());
  return {info.ranks, info.ranks + info.rank_count};
}

TEST_P(Creation, StoreServesJobAfterJobWhoeverComesFirst) {
  FileStore store;
  for (const auto& job : {std::pair{3, 0}, {3, 0}, {2, 1}, {4, 0}, {4, 2}, {1, 0}}) {
    const int size = job.first;
    run_unconnected_ranks(size, [&](Rank& self) {
      if (self.rank == job.second) self.await_others_blocked();
      if (!expect_ok(store.create(self.rank, size, with_timeout(), &self.comm))) return;
      EXPECT_EQ(rf_comm_size(self.comm), size);
      expect_usable(self.comm);
    });
  }
}

TEST_P(Creation, StoreNamesWhoIsAbsentDespiteAnEarlierJob) {
  FileStore store;
  run_unconnected_ranks(
      3, [&](Rank& self) { expect_ok(store.create(self.rank, 3, with_timeout(), &self.comm)); });
  for (const int absent : {0, 2}) {
    run_unconnected_ranks(3, [&](Rank& self) {
      self.meet();
      if (self.rank == absent) return;
      expect_error(store.create(self.rank, 3, with_timeout(kModerateTimeout), &self.comm),
                   RF_ERROR_TIMEOUT, {"store"});
      EXPECT_EQ(last_ranks(), std::vector{absent});
    });
  }
}

TEST_P(Creation, CallersAllGatherIntroducesTheRanks) {
  run_ranks(3, [](Rank& self) {
    const auto all_gather = [](void* comm, const void* send, void* recv, size_t bytes) {
      return rf_all_gather(static_cast<rf_comm*>(comm), send, recv, bytes, RF_BYTE, nullptr);
    };
    rf_comm* made = nullptr;
    expect_error(rf_comm_create_from_all_gather(all_gather, nullptr, self.rank, 3, nullptr, &made),
                 RF_ERROR_SYSTEM, {"all_gather"});
    expect_ok(rf_comm_create_from_all_gather(all_gather, self.comm, self.rank, 3, nullptr, &made));
    const Comm comm(made);
    expect_usable(made);
    self.meet();
  });
}

TEST_P(Creation, StoreThatIsIncompleteOrFailsIsReported) {
  rf_comm* comm = nullptr;
  rf_store store{};
  store.struct_size = sizeof store;
  expect_error(rf_comm_create_from_store(&store, 0, 2, nullptr, &comm), RF_ERROR_INVALID_ARGUMENT);
  store.set = [](void*, const char*, const void*, size_t) { return 0; };
  store.get = [](void*, const char*, void*, size_t, size_t*) { return 1; };
  expect_error(rf_comm_create_from_store(&store, 0, 2, nullptr, &comm), RF_ERROR_SYSTEM, {"store"});
  EXPECT_TRUE(last_ranks().empty());
}

}  // namespace
}  // namespace rf::test
