// What only matters once ranks may be on several hosts, here over loopback.
#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "api/support/effort.hpp"
#include "api/support/process_state.hpp"
#include "api/support/processes_only.hpp"
#include "api/support/shrink.hpp"

namespace rf::test {
namespace {

using Network = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(Network);
using NetworkProcesses = EitherLauncher;
RUN_WITH_PROCESSES_ONLY(NetworkProcesses);
// These choose their own transports, whatever the wiring.
using NetworkSettings = EitherLauncher;
RUN_WITH_EITHER_LAUNCHER(NetworkSettings);

constexpr rf_status kInvalid = RF_ERROR_INVALID_ARGUMENT;
constexpr std::array kIdInterfaces = {"", "lo"};

rf_rank_info info_of(const rf_comm* comm, int rank) {
  rf_rank_info info{-1, -1, "", "", {1, 1, 1, 1}};
  expect_ok(rf_comm_get_rank_info(comm, rank, &info));
  EXPECT_EQ(std::ranges::count(info.reserved, 0U), 4);
  return info;
}

// comm holds those ranks of the job, and says of each where the wiring has put it.
void expect_places(const Rank& self, rf_comm* comm, const std::vector<int>& members) {
  const auto host_of = [&](int member) { return wiring().host_of(member, self.size); };
  std::vector<int> hosts;
  for (const int member : members) {
    if (std::ranges::count(hosts, host_of(member)) == 0) hosts.push_back(host_of(member));
  }
  using Text = std::array<char, 64>;
  Text own{};
  std::string_view(info_of(comm, rf_comm_rank(comm)).address).copy(own.data(), own.size() - 1);
  std::vector<Text> addresses(members.size());
  expect_ok(rf_all_gather(comm, &own, addresses.data(), sizeof own, RF_BYTE, nullptr));
  EXPECT_EQ(std::set(addresses.begin(), addresses.end()).size(),
            hosts.size() == 1 ? 1 : members.size());

  for (int rank = 0; const int member : members) {
    const rf_rank_info info = info_of(comm, rank);
    EXPECT_EQ(info.host, std::ranges::find(hosts, host_of(member)) - hosts.begin());
    EXPECT_EQ(info.host_count, std::ssize(hosts));
    const std::string_view way = host_of(member) == host_of(self.rank) ? "shm" : wiring().network();
    EXPECT_EQ(info.transport, member == self.rank ? "self" : way);
    EXPECT_STREQ(info.address, addresses[rank++].data());
    const std::string_view address = info.address;
    EXPECT_TRUE(hosts.size() == 1
                    ? address.empty()
                    : address.starts_with(wiring().name == "ipv6" ? "[::1]:" : "127.0.0.1:"))
        << address;
  }
}

std::vector<int> ranks_where(int size, const std::function<bool(int)>& condition) {
  std::vector<int> ranks;
  for (int rank = 0; rank < size; ++rank) {
    if (condition(rank)) ranks.push_back(rank);
  }
  return ranks;
}

TEST_P(Network, RankInfoSaysWhereEachRankIs) {
  for (const int size : {1, 2, 7}) {
    run_ranks(size, [](Rank& self) {
      expect_places(self, self.comm, ranks_where(self.size, [](int) { return true; }));
      rf_rank_info info{};
      for (const int rank : {-1, self.size}) {
        expect_error(rf_comm_get_rank_info(self.comm, rank, &info), kInvalid, {"rank"});
      }
      expect_error(rf_comm_get_rank_info(nullptr, 0, &info), kInvalid, {"comm"});
      expect_error(rf_comm_get_rank_info(self.comm, 0, nullptr), kInvalid, {"out_info"});
    });
  }
}

TEST_P(Network, SplitsWithinAndAcrossHostsKeepTheirPlacesAndOutliveTheParent) {
  run_ranks(7, [](Rank& self) {
    const std::array<std::function<int(int)>, 2> colorings = {
        [&](int rank) { return wiring().host_of(rank, self.size); },
        [](int rank) { return rank % 2; }};
    std::vector<Comm> children;
    for (const auto& color_of : colorings) {
      rf_comm* child = nullptr;
      ASSERT_TRUE(
          expect_ok(rf_comm_split(self.comm, color_of(self.rank), -self.rank, nullptr, &child)));
      children.emplace_back(child);
    }
    self.leave();
    for (size_t index = 0; const auto& color_of : colorings) {
      std::vector<int> members =
          ranks_where(self.size, [&](int rank) { return color_of(rank) == color_of(self.rank); });
      std::ranges::reverse(members);
      expect_members(self, children[index], members);
      expect_places(self, children[index++].get(), members);
    }
  });
}

TEST_P(Network, ShrinkKeepsThePlacesDownToOneHost) {
  run_ranks(5, [](Rank& self) {
    if (self.rank == 0) return self.leave();
    const Comm second = expect_shrink(self.comm, RF_OK);
    expect_places(self, second.get(), {1, 2, 3, 4});
    self.meet();
    const auto stays = [&](int rank) {
      return rank != 0 && wiring().host_of(rank, self.size) == wiring().host_of(4, self.size);
    };
    if (!stays(self.rank)) return;
    const Comm third = expect_shrink(second.get(), RF_OK);
    expect_members(self, third, ranks_where(self.size, stays));
    expect_places(self, third.get(), ranks_where(self.size, stays));
  });
}

// No such call waits for all ranks, so only the engine's own fence bounds how far one runs ahead.
TEST_P(Network, LongRunsOfRootedCallsAreRight) {
  constexpr std::array kRooted = {kBroadcast, kReduce, kGather, kScatter, kScan};
  run_ranks(4, [&](Rank& self) {
    for (int number = 0; number < 1100; ++number) {
      Call call{number < 600 ? kBroadcast : kRooted.at(number % kRooted.size()), 3};
      call.root = number < 600 ? 0 : number % self.size;
      if (self.rank == 3 && number == 0) self.await_others_blocked();
      if (!expect_correct(self.comm, call, number)) return;
    }
    expect_ok(rf_comm_finalize(self.comm));
  });
}

// The last rank differs in one of many broadcasts.
void expect_mismatch_among_broadcasts(int odd_number, const Call& odd) {
  const Call usual{kBroadcast, 3};
  SCOPED_TRACE(describe(odd) + " as call " + std::to_string(odd_number));
  run_ranks(3, [&](Rank& self) {
    rf_status status = RF_OK;
    for (int number = 1; number < odd_number + 600 && status == RF_OK; ++number) {
      Trial trial(self.comm, number == odd_number && self.rank == 2 ? odd : usual, number);
      status = trial.run();
      if (status == RF_OK) expect_no_fault(trial.fault_after_success());
    }
    expect_error(status, RF_ERROR_MISMATCH,
                 {"call " + std::to_string(odd_number), describe(usual), describe(odd)});
    EXPECT_EQ(failure_of(self.comm).call, static_cast<uint64_t>(odd_number));
  });
}

TEST_P(Network, MismatchDeepInARunOfRootedCallsIsNamed) {
  for (const int number : {1, 256, 257, 258, 700}) {
    expect_mismatch_among_broadcasts(number, {kBroadcast, 4});
    // In this one the dissenter receives nothing.
    expect_mismatch_among_broadcasts(number, {.function = kBroadcast, .count = 3, .root = 2});
  }
}

// Rank 0 goes as soon as its call returns, which may be before the others have begun theirs.
void expect_delivery_after(const Body& go) {
  for (const size_t bytes : {200 * kKiB, 2 * kMiB, less_if_sanitized(16 * kMiB)}) {
    for (const bool is_broadcast : {false, true}) {
      run_ranks(3, [&](Rank& self) {
        if (!is_broadcast && self.rank != 0 && self.rank != 2) return;
        const size_t count = bytes / sizeof(float);
        const Call message = self.rank == 0 ? send_to(2, count) : recv_from(0, count);
        Trial trial(self.comm, is_broadcast ? Call{kBroadcast, count} : message);
        self.meet();
        if (self.rank != 0) {
          std::this_thread::sleep_for(std::chrono::milliseconds(20));
          self.await_blocked(0);
        }
        expect_ok(trial.run());
        if (self.rank != 0) {
          expect_no_fault(trial.fault_after_success());
          return;
        }
        go(self);
      });
    }
  }
}

TEST_P(Network, RankThatDestroysAtOnceHasDeliveredToLateReceivers) {
  expect_delivery_after([](Rank& self) { self.leave(); });
}

TEST_P(NetworkProcesses, RankThatExitsAtOnceHasDeliveredToLateReceivers) {
  expect_delivery_after([](Rank& self) { self.exit_without_destroying(); });
}

TEST_P(NetworkProcesses, RankThatExitsByForceOnceItHasFinalizedIsNoLoss) {
  for (int round = 0; round < 5; ++round) {
    run_ranks(3, [](Rank& self) {
      expect_correct(self.comm, {kAllReduce, 4});
      if (self.rank == 1) self.await_others_blocked();
      expect_ok(rf_comm_finalize(self.comm));
      if (self.rank == 1) self.kill(1);
    });
  }
}

TEST_P(NetworkProcesses, ConnectionsAreMadeOnDemand) {
  constexpr unsigned kRanks = 24;
  // To and from the ranks 1, 2, 4, ... places ahead.
  constexpr size_t kControlConnections = 2 * std::bit_width(kRanks - 1);
  const ScopedVariable wired(kWiringVariable, "tcp");
  run_ranks(kRanks, with_settings("all_to_all:one_shot", nullptr), [&](Rank& self) {
    const auto count_connections = [&] {
      self.meet();
      const size_t count = internet_sockets().size() - 1;
      self.meet();
      return count;
    };
    EXPECT_LE(count_connections(), kControlConnections);
    expect_correct(self.comm, send_recv((self.rank + 1) % self.size,
                                        (self.rank + self.size - 1) % self.size, 4));
    EXPECT_LE(count_connections(), kControlConnections + 2);
    expect_correct(self.comm, {kAllToAll, 4});
    EXPECT_GE(count_connections(), kRanks - 1);
  });
}

rf_comm_options with_network(const char* transport, const char* host_label = "") {
  rf_comm_options options = with_timeout();
  options.transport = transport;
  options.host_label = host_label;
  return options;
}

rf_status try_create(const rf_unique_id& id, int rank, int size, const rf_comm_options& options) {
  rf_comm* comm = nullptr;
  const rf_status status = create(&id, rank, size, options, &comm);
  EXPECT_EQ(Comm(comm) != nullptr, status == RF_OK);
  return status;
}

TEST_P(NetworkSettings, BadValuesAreNamed) {
  const rf_unique_id id = make_id_on("lo");
  expect_error(try_create(id, 0, 2, with_network("tcp,shm")), kInvalid,
               {"options.transport", "tcp,shm", "auto", "shm,tcp", "shm,ucx"});
  for (const char* seconds : {"1", "2.5", "-20", "soon", "100000"}) {
    const ScopedVariable keepalive("RANKFOLD_KEEPALIVE", seconds);
    expect_error(try_create(id, 0, 2, with_network("tcp")), kInvalid,
                 {"RANKFOLD_KEEPALIVE", seconds, "seconds"});
  }
  for (const char* name : {"nowhere0", "192.0.2.255"}) {
    rf_comm_options options = with_network("tcp");
    options.network_interface = name;
    expect_error(try_create(id, 0, 2, options), kInvalid,
                 {"options.network_interface", name, "lo", "127.0.0.1"});
    const rf_unique_id_options id_options{sizeof id_options, name};
    rf_unique_id other{};
    expect_error(rf_get_unique_id(&id_options, &other), kInvalid,
                 {"options.network_interface", name, "lo"});

    const ScopedVariable variable("RANKFOLD_INTERFACE", name);
    expect_error(rf_get_unique_id(nullptr, &other), kInvalid, {"RANKFOLD_INTERFACE", name, "lo"});
    expect_error(try_create(id, 0, 2, with_network("tcp")), kInvalid, {"RANKFOLD_INTERFACE", name});
    expect_ok(try_create(make_id_on(""), 0, 1, with_network("auto")));
  }
}

TEST_P(NetworkSettings, VariablesSetWhatTheOptionsLeaveOpen) {
  const ScopedVariable wired(kWiringVariable, nullptr);
  const auto expect_way = [](const char* label_of_rank_1, const char* way) {
    run_unconnected_ranks(2, [&](Rank& self) {
      ASSERT_TRUE(expect_ok(
          self.connect(with_network(nullptr, self.rank == 1 ? label_of_rank_1 : nullptr))));
      EXPECT_STREQ(info_of(self.comm, 1 - self.rank).transport, way);
      expect_usable(self.comm);
    });
  };
  const ScopedVariable label("RANKFOLD_HOST_LABEL", "left");
  expect_way("left", "shm");
  expect_way("right", "tcp");
  const ScopedVariable transport("RANKFOLD_TRANSPORT", "tcp");
  expect_way("left", "tcp");
}

TEST_P(NetworkSettings, AreNotForASplit) {
  run_ranks(2, [](Rank& self) {
    for (const auto field : {&rf_comm_options::transport, &rf_comm_options::network_interface,
                             &rf_comm_options::host_label}) {
      rf_comm_options options = with_timeout();
      options.*field = "tcp";
      rf_comm* child = nullptr;
      expect_error(rf_comm_dup(self.comm, &options, &child), kInvalid, {"parent's network"});
    }
    expect_usable(self.comm);
  });
}

TEST_P(NetworkSettings, MustAgree) {
  for (const char* interface : kIdInterfaces) {
    for (const int dissenter : {0, 2}) {
      const std::array ids = {make_id_on(interface), make_id_on(interface), make_id_on(interface)};
      run_unconnected_ranks(3, [&](Rank& self) {
        const auto attempt = [&](size_t id, const rf_comm_options& usual,
                                 const rf_comm_options& odd) {
          return try_create(ids.at(id), self.rank, self.size, self.rank == dissenter ? odd : usual);
        };
        expect_error(attempt(0, with_network("auto"), with_network("tcp")), RF_ERROR_MISMATCH,
                     {"transport", "auto", "tcp"});
        expect_error(attempt(1, with_network("auto"), with_network("auto", "here")),
                     RF_ERROR_MISMATCH, {"host labels"});
        expect_ok(attempt(2, with_network("auto"), with_network("shm,tcp")));
      });
    }
  }
}

TEST_P(NetworkSettings, SharedMemoryAloneCannotSpanHosts) {
  for (const char* interface : kIdInterfaces) {
    const rf_unique_id id = make_id_on(interface);
    run_unconnected_ranks(3, [&](Rank& self) {
      expect_error(try_create(id, self.rank, self.size,
                              with_network("shm", self.rank == 1 ? "far" : "near")),
                   kInvalid, {"shm", "rank 1", "rank 0"});
    });
  }
}

}  // namespace
}  // namespace rf::test
