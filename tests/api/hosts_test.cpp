// Jobs on 2 to 4 hosts, and hosts that are killed, stopped or cut off.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "api/support/cluster.hpp"
#include "api/support/effort.hpp"
#include "api/support/file_store.hpp"
#include "api/support/process_state.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

using namespace std::chrono_literals;
using Ranks = std::vector<int>;

using Hosts = OnHosts;
using KilledHost = OnHosts;
using StoppedHost = OnHosts;
using Partition = OnHosts;
// These print figures, take long, and are not among ctest's tests.
using Measured = OnHosts;

TEST_F(Hosts, UnevenAndInterleavedPlacementsGiveTheSameBits) {
  for (const Site& site : {Site{{0, 0, 0, 1, 1, 1, 1, 1}}, Site{{0, 1, 2, 0, 1, 2, 0}, kIpv6},
                           Site{{0, 1, 2, 3, 1}, kIpv4, 3}, Site{{0, 1, 1, 0}, kIpv6, 1}}) {
    run_on(site, [&](Rank& self, const Resident& resident) {
      for (int rank = 0; rank < self.size; ++rank) {
        const int host = site.hosts[rank];
        rf_rank_info info{};
        ASSERT_TRUE(expect_ok(rf_comm_get_rank_info(self.comm, rank, &info)));
        EXPECT_EQ(info.host, host);
        EXPECT_STREQ(info.transport,
                     rank == self.rank ? "self" : (host == resident.host ? "shm" : "tcp"));
        EXPECT_TRUE(
            std::string(info.address).starts_with(resident.cluster.address_before_port(host)))
            << info.address;
      }
      for (const Function function : kReductions) {
        expect_correct(self.comm, {function, 5, RF_BF16});
        expect_correct(self.comm, call_of_size(function, less_if_sanitized(kMiB), self.size));
      }
      for (uint64_t seed = 0; seed < less_if_sanitized(60U); ++seed) {
        if (!expect_correct(self.comm, random_call(seed, self.size, 256 * kKiB), seed)) return;
      }
      expect_ok(rf_comm_finalize(self.comm));
    });
  }
}

TEST_F(Hosts, IdWithoutAnInterfaceIsGoodOnOneHostOnly) {
  run_unconnected_on({{0}}, [](Rank& self, const Resident&) {
    expect_error(self.connect(), RF_ERROR_INVALID_ARGUMENT, {"another host", "RANKFOLD_INTERFACE"});
  });
}

TEST_F(Hosts, StoreJoinsThemWithOrWithoutASecret) {
  for (const char* secret : {"", "the job's secret"}) {
    FileStore store;
    run_unconnected_on({{0, 1, 0}}, [&](Rank& self, const Resident&) {
      setenv("RANKFOLD_SECRET", secret, 1);
      if (!expect_ok(store.create(self.rank, self.size, with_timeout(), &self.comm))) return;
      rf_rank_info info{};
      expect_ok(rf_comm_get_rank_info(self.comm, 0, &info));
      EXPECT_EQ(info.host_count, 2);
      expect_usable(self.comm);
    });
  }
}

TEST_F(Hosts, SharedMemoryAloneCannotSpanThem) {
  run_unconnected_on({{0, 1, 0}}, [](Rank& self, const Resident& resident) {
    rf_comm_options options = with_timeout();
    options.transport = "shm";
    expect_error(resident.create(self.rank, self.size, options, &self.comm),
                 RF_ERROR_INVALID_ARGUMENT, {"shm", "rank 1"});
  });
}

// Has one rank run fault beside its calls, a moment after they have begun. Every call is right
// until one reports a lost rank.
void call_until_loss(Rank& self, int meddler, const std::function<void()>& fault,
                     size_t bytes = kMiB) {
  Trial trial(self.comm, call_of_size(kAllReduce, bytes, self.size));
  expect_ok(trial.run());
  self.meet();
  std::jthread thread;
  if (self.rank == meddler) {
    thread = std::jthread([&] {
      std::this_thread::sleep_for(5ms);
      fault();
    });
  }
  rf_status status = RF_OK;
  while (status == RF_OK && expect_no_fault(trial.fault_after_success())) status = trial.run();
  expect_error(status, RF_ERROR_PEER_LOST);
  expect_no_fault(trial.fault_after_failure());
}

void expect_blame_among(const Rank& self, const Ranks& lost, const char* fate) {
  const Failure failure = failure_of(self.comm);
  EXPECT_TRUE(!failure.ranks.empty() && std::ranges::includes(lost, failure.ranks) &&
              failure.message.find(fate) != std::string::npos)
      << failure.message;
}

// A rank that is lost late in a shrink may be in the result, and then another shrink removes it.
void expect_recovery(const Rank& self, const Ranks& survivors) {
  Comm comm = expect_shrink(self.comm, RF_OK);
  while (rf_comm_size(comm.get()) > std::ssize(survivors)) {
    expect_error(rf_barrier(comm.get(), nullptr), RF_ERROR_PEER_LOST);
    comm = expect_shrink(comm.get(), RF_OK);
  }
  expect_members(self, comm, survivors);
}

struct Loss {
  Site site;
  int host;
};

TEST_F(KilledHost, IsReportedMidCallAndShrunkAway) {
  // That of rank 0 and the rendezvous; of the id's maker; of most ranks; and an ordinary one.
  for (const Loss& loss : {Loss{{{0, 1, 0, 2, 1}}, 0}, Loss{{{0, 1, 2, 1}, kIpv6, 3}, 1},
                           Loss{{{0, 1, 1, 1}, kIpv4, 0}, 1}, Loss{{{0, 1, 2, 3}, kIpv6}, 2}}) {
    const Ranks lost = loss.site.ranks_on(loss.host);
    const Ranks survivors = loss.site.ranks_off(loss.host);
    run_on(loss.site, [&](Rank& self, const Resident& resident) {
      call_until_loss(self, survivors.back(), [&] {
        for (const int rank : lost) self.stop(rank);
        for (const int rank : lost) self.kill(rank);
      });
      ASSERT_NE(resident.host, loss.host);
      expect_blame_among(self, lost, "killed");
      expect_recovery(self, survivors);
    });
  }
}

TEST_F(KilledHost, SecondRankMayDieAtAnyMomentOfTheShrink) {
  const Site site{{0, 1, 2, 1, 2, 3}};
  for (int round = 0; round < less_if_sanitized(16); ++round) {
    // Rank 1 would lead the vote, rank 4 has a neighbour, and rank 5 has none.
    const int victim = std::array{1, 4, 5}.at(round % 3);
    Ranks survivors = {1, 2, 3, 4, 5};
    std::erase(survivors, victim);
    run_on(site, [&](Rank& self, const Resident&) {
      if (self.rank == 0) self.kill(0);
      expect_error(rf_barrier(self.comm, nullptr), RF_ERROR_PEER_LOST, {"rank 0"});
      self.meet();
      if (self.rank != victim) return expect_recovery(self, survivors);
      const std::jthread killer([&] {
        std::this_thread::sleep_for(round * round * 20us);
        self.kill(victim);
      });
      const Comm shrunk = expect_shrink(self.comm, RF_OK);
      self.await_end(victim);
    });
  }
}

TEST_F(StoppedHost, IsNeverDeclaredLostAlthoughItsSocketsAreFull) {
  const Site site{{0, 1, 0, 2}};
  run_on(site, [&](Rank& self, const Resident& resident) {
    expect_usable(self.comm);
    Call call = call_of_size(kBroadcast, 24 * kMiB, self.size);
    call.root = 3;
    Trial trial(self.comm, call);
    self.meet();
    std::jthread waker;
    if (self.rank == call.root) {
      self.await_others_blocked();
      for (const int rank : site.ranks_on(0)) self.stop(rank);
      waker = std::jthread([&] {
        std::this_thread::sleep_for(2.5 * std::chrono::seconds(std::stoi(resident.site.keepalive)));
        for (const int rank : site.ranks_on(0)) self.resume(rank);
      });
    }
    expect_no_fault(trial.run_and_find_fault());
    expect_usable(self.comm);
  });
}

TEST_F(StoppedHost, TimesOutAndIsShrunkAway) {
  const Site site{{0, 1, 0, 2, 1}, kIpv6};
  run_on(site, [&](Rank& self, const Resident& resident) {
    if (resident.host == 0) {
      self.signal(self.rank, SIGSTOP);
      expect_shrink(self.comm, RF_ERROR_EXCLUDED);
      return;
    }
    for (const int rank : site.ranks_on(0)) self.await_stopped(rank);
    expect_error(Trial(self.comm, {kAllReduce, 4}).run(0.5), RF_ERROR_TIMEOUT);
    EXPECT_EQ(failure_of(self.comm).ranks, site.ranks_on(0)) << failure_of(self.comm).message;
    const Comm shrunk = expect_shrink(self.comm, RF_OK, {.timeout_seconds = kModerateTimeout});
    expect_members(self, shrunk, site.ranks_off(0));
    if (self.rank != 1) return;
    for (const int rank : site.ranks_on(0)) self.resume(rank);
  });
}

Ranks hosts_but(const Site& site, int host) {
  Ranks hosts(std::ranges::max(site.hosts) + 1);
  std::iota(hosts.begin(), hosts.end(), 0);
  std::erase(hosts, host);
  return hosts;
}

// The host holds a minority of the ranks.
void expect_only_the_rest_to_go_on(const Site& site, int host) {
  run_on(site, [&](Rank& self, const Resident& resident) {
    call_until_loss(self, 0, [&] { resident.cluster.cut({host}, hosts_but(site, host)); });
    if (resident.host != host) {
      expect_blame_among(self, site.ranks_on(host), "cut off");
      return expect_members(self, expect_shrink(self.comm, RF_OK), site.ranks_off(host));
    }
    expect_blame_among(self, site.ranks_off(host), "cut off");
    expect_shrink(self.comm, RF_ERROR_NO_QUORUM);
    expect_members(self, expect_shrink(self.comm, RF_OK, {.allow_minority = true}),
                   site.ranks_on(host));
  });
}

TEST_F(Partition, ThreeGoOnWithoutRankZeroAndTheRendezvous) {
  expect_only_the_rest_to_go_on({{0, 1, 2, 3}}, 0);
}

TEST_F(Partition, MajorityGoesOnWithoutTheHostThatMadeTheId) {
  expect_only_the_rest_to_go_on({{0, 1, 2, 0, 1, 2, 0}, kIpv6, 4}, 1);
}

TEST_F(Partition, EqualHalvesGoOnOnlyIfAllowedEvenOnceItHasHealed) {
  run_on({{0, 1, 2, 3}}, [](Rank& self, const Resident& resident) {
    const Ranks half = self.rank % 2 == 0 ? Ranks{0, 2} : Ranks{1, 3};
    const Ranks other = self.rank % 2 == 0 ? Ranks{1, 3} : Ranks{0, 2};
    call_until_loss(self, 0, [&] { resident.cluster.cut(half, other); }, 8);
    expect_blame_among(self, other, "cut off");
    expect_shrink(self.comm, RF_ERROR_NO_QUORUM);
    self.meet();
    if (self.rank == 0) resident.cluster.heal();
    self.meet();
    expect_shrink(self.comm, RF_ERROR_NO_QUORUM);
    self.meet();
    expect_members(self, expect_shrink(self.comm, RF_OK, {.allow_minority = true}), half);
  });
}

// To the lone rank the others' closed connections must not look like their deaths.
TEST_F(Partition, RankThatNoticesOnlyAfterItHasHealedDoesNotGoOn) {
  run_unconnected_on({{0, 1, 1, 2}}, [](Rank& self, const Resident& resident) {
    if (self.rank == 0) setenv("RANKFOLD_KEEPALIVE", "3600", 1);
    ASSERT_TRUE(expect_ok(resident.create(self.rank, self.size, with_timeout(), &self.comm)));
    expect_usable(self.comm);
    self.meet();
    if (self.rank == 0) resident.cluster.cut({0}, {1, 2});
    self.meet();
    Comm shrunk;
    if (self.rank != 0) {
      expect_fails(self.comm, {kAllReduce, 4}, RF_ERROR_PEER_LOST, {"rank 0", "cut off"});
      shrunk = expect_shrink(self.comm, RF_OK);
      self.leave();
    }
    self.meet();
    if (self.rank == 0) {
      resident.cluster.heal();
      expect_fails(self.comm, {kAllReduce, 4}, RF_ERROR_PEER_LOST);
      rf_comm* alone = nullptr;
      expect_one_of(rf_comm_shrink(self.comm, nullptr, &alone),
                    {RF_ERROR_NO_QUORUM, RF_ERROR_EXCLUDED});
    }
    self.meet();
    if (self.rank != 0) expect_members(self, shrunk, {1, 2, 3});
  });
}

// A port that refuses proves its process dead, and a dead rank no longer counts in a shrink.
TEST_F(Partition, ByAFirewallThatRejectsProvesNoDeath) {
  for (const Family family : {kIpv4, kIpv6}) {
    run_unconnected_on({{0, 1}, family, 0}, [](Rank& self, const Resident& resident) {
      if (self.rank == 0) resident.cluster.reject_at(0);
      self.meet();
      if (self.rank == 1) {
        expect_error(resident.create(1, 2, with_timeout(kShortTimeout), &self.comm),
                     RF_ERROR_TIMEOUT);
      }
      self.meet();
    });
  }
}

TEST_F(Partition, ThatIsShorterThanTheKeepaliveHarmsNothing) {
  run_on({.hosts = {0, 1, 0}, .keepalive = "20"}, [](Rank& self, const Resident& resident) {
    expect_correct(self.comm, {kAllReduce, 4});
    self.meet();
    std::jthread healer;
    if (self.rank == 0) {
      resident.cluster.cut({0}, {1});
      healer = std::jthread([&] {
        std::this_thread::sleep_for(400ms);
        resident.cluster.heal();
      });
    }
    self.meet();
    expect_correct(self.comm, {kAllReduce, 300000});
    expect_usable(self.comm);
  });
}

// Hosts 0 and 1 cannot reach each other, but both reach the other two.
TEST_F(Partition, OfOneCableLeavesAtMostOneCommunicator) {
  const Shared<std::array<std::atomic<int>, 5>> sizes;
  run_on({{0, 1, 2, 3, 3}}, [&](Rank& self, const Resident& resident) {
    call_until_loss(self, 0, [&] { resident.cluster.cut({0}, {1}); });
    // To a rank that the others have given up, they are all cut off.
    expect_blame_among(self, self.rank < 2 ? Ranks{0, 1, 2, 3, 4} : Ranks{0, 1}, "cut off");
    rf_comm* handle = nullptr;
    const rf_status status = rf_comm_shrink(self.comm, nullptr, &handle);
    const Comm shrunk(handle);
    if (self.rank >= 2) expect_ok(status);
    expect_one_of(status, {RF_OK, RF_ERROR_NO_QUORUM, RF_ERROR_EXCLUDED});
    sizes->at(self.rank) = rf_comm_size(handle);
    self.meet();
    Ranks members;
    for (int rank = 0; rank < self.size; ++rank) {
      if (sizes->at(rank) > 0) members.push_back(rank);
    }
    EXPECT_LT(std::ssize(members), self.size);
    if (shrunk) expect_members(self, shrunk, members);
  });
}

TEST_F(Partition, DuringCreationDoesNotLeaveAnybodyWaiting) {
  run_unconnected_on({{0, 1, 1}}, [](Rank& self, const Resident& resident) {
    // The third rank never joins. It waits until the second has been heard.
    if (self.rank == 2) {
      std::this_thread::sleep_for(500ms);
      self.await_others_blocked();
      return resident.cluster.cut({0}, {1});
    }
    expect_error(resident.create(self.rank, self.size, with_timeout(), &self.comm),
                 RF_ERROR_PEER_LOST, {"rank " + std::to_string(1 - self.rank)});
  });
}

// The least and the most of some figure over the ranks of a job.
class Spread {
 public:
  void note(int rank, double value) const { values_->at(rank) = value; }

  void print(const char* what) const {
    std::vector<double> noted;
    std::ranges::copy_if(*values_, std::back_inserter(noted), [](double one) { return one > 0; });
    ASSERT_FALSE(noted.empty()) << what;
    std::cout << what << ": " << std::ranges::min(noted) << " to " << std::ranges::max(noted)
              << '\n';
  }

 private:
  Shared<std::array<double, kMostRanks>> values_;
};

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TEST_F(Measured, SixtyFourRanksOverTcp) {
  constexpr int kVictim = 0;
  Site site{.hosts = Ranks(64), .keepalive = nullptr};
  for (int rank = 0; rank < 64; ++rank) site.hosts[rank] = rank / 16;
  Ranks survivors(63);
  std::iota(survivors.begin(), survivors.end(), 1);
  const ScopedVariable transport("RANKFOLD_TRANSPORT", "tcp");
  const Shared<std::atomic<double>> killed_at;
  const std::array<Spread, 6> spreads;
  run_unconnected_on(site, [&](Rank& self, const Resident& resident) {
    const auto note_connections = [&](const Spread& spread) {
      self.meet();
      spread.note(self.rank, static_cast<double>(internet_sockets().size() - 1));
      self.meet();
    };
    double start = now();
    ASSERT_TRUE(expect_ok(resident.create(self.rank, self.size, with_timeout(), &self.comm)));
    spreads[0].note(self.rank, now() - start);
    std::this_thread::sleep_for(500ms);
    note_connections(spreads[1]);
    expect_correct(self.comm, {kAllReduce, 2});
    note_connections(spreads[2]);
    expect_correct(self.comm, {kAllReduce, kMiB / sizeof(float)});
    note_connections(spreads[3]);
    if (self.rank == kVictim) {
      std::this_thread::sleep_for(500ms);
      *killed_at = now();
      self.kill(kVictim);
    }
    expect_fails(self.comm, {kAllReduce, 2}, RF_ERROR_PEER_LOST, {"rank 0"});
    spreads[4].note(self.rank, now() - *killed_at);
    self.meet();
    start = now();
    const Comm shrunk = expect_shrink(self.comm, RF_OK);
    spreads[5].note(self.rank, now() - start);
    self.meet();
    expect_members(self, shrunk, survivors);
  });
  for (size_t index = 0;
       const char* what :
       {"seconds to create", "connections when idle", "after an all_reduce of 8 B",
        "and one of 1 MiB", "seconds from a kill to its report", "seconds to shrink"}) {
    spreads.at(index++).print(what);
  }
}

TEST_F(Measured, CutOffAtTheDefaultKeepalive) {
  const Shared<std::atomic<double>> cut_at;
  const Spread detection;
  run_on({.hosts = {0, 0, 1, 1, 2, 2}, .keepalive = nullptr},
         [&](Rank& self, const Resident& resident) {
           call_until_loss(self, 0, [&] {
             resident.cluster.cut({0}, {1, 2});
             *cut_at = now();
           });
           detection.note(self.rank, now() - *cut_at);
           if (resident.host != 0) expect_recovery(self, {2, 3, 4, 5});
         });
  detection.print("seconds from the cut to its report");
}

}  // namespace
}  // namespace rf::test
