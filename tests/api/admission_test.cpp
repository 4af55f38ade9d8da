// Who gets into a job that spans hosts, and what the others are told. Callers that the public API
// cannot make are put together from the bootstrap layer.
#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "api/support/cluster.hpp"
#include "api/support/shrink.hpp"
#include "bootstrap/meet.hpp"
#include "bootstrap/terms.hpp"
#include "bootstrap/unique_id.hpp"

namespace rf::test {
namespace {

using namespace std::chrono_literals;
using bootstrap::Signed;

using Strangers = OnHosts;
using Rendezvous = OnHosts;

bool becomes_ready(const os::Descriptor& socket, short events) {
  pollfd entry{socket.get(), events, 0};
  return poll(&entry, 1, std::chrono::milliseconds(kTimeLimit).count()) == 1;
}

// Empty if the connection ends first.
template <typename Packet>
std::optional<Packet> receive(const os::Descriptor& socket) {
  bootstrap::Incoming<Packet> incoming;
  while (!incoming.is_complete()) {
    if (!becomes_ready(socket, POLLIN) || incoming.read(socket).has_ended) return std::nullopt;
  }
  return incoming.packet;
}

// Has no secret, and misbehaves at one port of a job. It keeps its connections open.
class Stranger {
 public:
  explicit Stranger(const std::string& host_and_port) {
    const bootstrap::Venue venue = bootstrap::parse_venue(host_and_port, "the job's address");
    address_ = os::parse_address(venue.host).value().with_port(venue.port);
  }

  void do_everything(int rank) {
    for (uint32_t purpose = 0; purpose <= 4; ++purpose) {
      ask_with_another_key({.purpose = bootstrap::Purpose{purpose}, .from = 1 - rank, .to = rank});
    }
    constexpr size_t kRequestBytes = sizeof(Signed<bootstrap::Request>);
    for (const size_t bytes : {size_t{1}, kRequestBytes - 1, kRequestBytes, 64 * kKiB}) {
      send_garbage(bytes);
    }
    static_cast<void>(call_until_greeted());  // And hang up.
    // More than a listener keeps at a time.
    for (int count = 0; count < 150; ++count)
      held_.push_back(os::begin_connecting(address_).socket);
  }

 private:
  struct Visit {
    os::Descriptor socket;
    bootstrap::Greeting greeting;
  };

  [[nodiscard]] Visit call_until_greeted() const {
    while (true) {
      os::Descriptor socket = os::begin_connecting(address_).socket;
      if (const auto greeting = socket ? receive<bootstrap::Greeting>(socket) : std::nullopt) {
        return {std::move(socket), *greeting};
      }
      std::this_thread::sleep_for(1ms);
    }
  }

  void ask_with_another_key(const bootstrap::Request& body) const {
    const auto [socket, greeting] = call_until_greeted();
    Signed<bootstrap::Request> request{body, {}, {}};
    request.sign(bootstrap::JobKey(std::as_bytes(std::span("another secret"))), greeting.challenge);
    ASSERT_TRUE(bootstrap::send_whole(socket, request));
    using Reply = std::array<char, sizeof(Signed<bootstrap::Answer>)>;
    EXPECT_TRUE(receive<Reply>(socket) == Reply()) << "the listener has signed for a stranger";
    EXPECT_FALSE(receive<char>(socket).has_value());
  }

  void send_garbage(size_t bytes) {
    Random random(bytes);
    Bytes garbage(bytes);
    std::ranges::generate(garbage, [&] { return static_cast<std::byte>(random.next()); });
    held_.push_back(call_until_greeted().socket);
    EXPECT_GT(os::write_tcp(held_.back(), garbage).bytes, 0U);
  }

  os::Address address_;
  std::vector<os::Descriptor> held_;
};

// In these the last process is the stranger, on a host of its own.

TEST_F(Strangers, AtTheRendezvousDoNotDisturbAStart) {
  for (const Site& site : {Site{{0, 1, 2}}, Site{{0, 1, 2}, kIpv6, 0}}) {
    const Shared<std::atomic<bool>> has_misbehaved;
    run_unconnected_on(site, [&](Rank& self, const Resident& resident) {
      if (self.rank == 2) {
        Stranger stranger(site.id_maker == Site::kNobody
                              ? resident.cluster.address_before_port(0) +
                                    std::to_string(Cluster::kRendezvousPort)
                              : bootstrap::open_unique_id(resident.id).venue->text());
        stranger.do_everything(0);
        *has_misbehaved = true;
        return self.meet();
      }
      if (self.rank == 1) self.await([&] { return has_misbehaved->load(); });
      expect_ok(resident.create(self.rank, 2, with_timeout(), &self.comm));
      expect_usable(self.comm);
    });
  }
}

TEST_F(Strangers, RankOfAJobWithAnotherSecretIsToldSoAndDoesNotCount) {
  run_unconnected_on({{0, 1, 2}}, [](Rank& self, const Resident& resident) {
    if (self.rank == 2) {
      self.await_blocked(0);
      expect_error(
          resident.create(1, 2, with_timeout(kModerateTimeout), &self.comm, "stale secret"),
          RF_ERROR_TIMEOUT, {"another secret"});
      return;
    }
    if (self.rank == 1) self.await_end(2);
    if (expect_ok(resident.create(self.rank, 2, with_timeout(), &self.comm)))
      expect_usable(self.comm);
  });
}

TEST_F(Strangers, AtEveryRanksPortDisturbNeitherCallsNorNewConnections) {
  const Shared<std::array<std::array<char, 64>, 2>> addresses;
  run_unconnected_on({{0, 1, 2}}, [&](Rank& self, const Resident& resident) {
    if (self.rank == 2) {
      self.meet();
      std::vector<Stranger> strangers;
      for (int rank = 0; rank < 2; ++rank) {
        strangers.emplace_back(addresses->at(rank).data()).do_everything(rank);
      }
      self.meet();
      self.meet();
      return self.meet();
    }
    rf_rank_info info{};
    ASSERT_TRUE(expect_ok(resident.create(self.rank, 2, with_timeout(), &self.comm)) &&
                expect_ok(rf_comm_get_rank_info(self.comm, self.rank, &info)));
    std::string_view(info.address).copy(addresses->at(self.rank).data(), 63);
    self.meet();
    expect_usable(self.comm);
    self.meet();
    expect_correct(self.comm, send_recv(1 - self.rank, 1 - self.rank, 300000));
    expect_usable(self.comm);
    self.meet();
    expect_members(self, expect_shrink(self.comm, RF_OK), {0, 1});
  });
}

// Rank 0 holds the first, and a process that is not rank 0 the second.
const std::array kRendezvousSites = {Site{{0, 1, 2}}, Site{{0, 1, 2}, kIpv6, 1}};

TEST_F(Rendezvous, NamesADuplicateRank) {
  for (const Site& site : kRendezvousSites) {
    run_unconnected_on(site, [](Rank& self, const Resident& resident) {
      // Nobody claims rank 2, so the job cannot be complete before the duplicate arrives.
      expect_error(resident.create(std::min(self.rank, 1), 3, with_timeout(), &self.comm),
                   RF_ERROR_MISMATCH, {"duplicate", "rank 1"});
      self.meet();
    });
  }
}

TEST_F(Rendezvous, NamesDifferingSizes) {
  for (const Site& site : kRendezvousSites) {
    run_unconnected_on(site, [](Rank& self, const Resident& resident) {
      expect_error(resident.create(self.rank, self.rank == 2 ? 4 : 3, with_timeout(), &self.comm),
                   RF_ERROR_MISMATCH, {"size", "rank 2 has 4", "has 3"});
      self.meet();
    });
  }
}

TEST_F(Rendezvous, NamesDifferingVersions) {
  run_unconnected_on({{0, 1, 2}, kIpv4, 0}, [](Rank& self, const Resident& resident) {
    std::string message;
    if (self.rank == 2) {
      const bootstrap::OpenedId id = bootstrap::open_unique_id(resident.id);
      bootstrap::Caller caller{.key = id.key,
                               .application = {{99 << 20, 2, 3}, {}},
                               .timeout = kTimeLimit,
                               .keepalive = kTimeLimit};
      try {
        static_cast<void>(bootstrap::meet(*id.venue, caller));
      } catch (const Error& error) {
        message = error.what();
      }
    } else {
      expect_error(resident.create(self.rank, 3, with_timeout(), &self.comm), RF_ERROR_MISMATCH,
                   {"version", rf_version()});
      message = rf_last_error();
    }
    EXPECT_NE(message.find("rank 2 has 99.0.0"), std::string::npos) << message;
    self.meet();
  });
}

TEST_F(Rendezvous, ThatIsKilledDoesNotLeaveAnybodyWaiting) {
  for (const Site& site : {Site{{0, 1, 2}}, Site{{0, 1, 2}, kIpv4, 0}}) {
    run_unconnected_on(site, [&](Rank& self, const Resident& resident) {
      // The third rank never joins. It waits until the second has been heard.
      if (self.rank == 2) {
        std::this_thread::sleep_for(300ms);
        self.await_others_blocked();
        return self.kill(0);
      }
      expect_error(resident.create(self.rank, 3, with_timeout(), &self.comm), RF_ERROR_PEER_LOST,
                   {site.id_maker == Site::kNobody ? "rank 0" : "made the id"});
    });
  }
}

}  // namespace
}  // namespace rf::test
