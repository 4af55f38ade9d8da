#include "doctor/pairs.hpp"

#include "base/sizes.hpp"

namespace rf::doctor {
namespace {

constexpr size_t kShortBytes = 8;
constexpr size_t kLongBytes = 4 * kMiB;
// The first trip opens the connection and touches the buffers.
constexpr size_t kFewestTrips = 4;

// The first byte of each message says whether another follows.
void answer_trips(rf_comm* comm, int peer, size_t bytes) {
  std::vector<uint8_t> message(bytes);
  do {
    check(rf_recv(comm, message.data(), bytes, RF_BYTE, peer, nullptr));
    check(rf_send(comm, message.data(), kShortBytes, RF_BYTE, peer, nullptr));
  } while (message[0] != 0);
}

// The median time of a message and its short answer.
double time_trips(rf_comm* comm, int peer, size_t bytes, double seconds) {
  std::vector<uint8_t> message(bytes, 1);
  std::vector<Duration::rep> trips;
  double spent = 0;
  while (message[0] != 0) {
    if (trips.size() + 1 >= kFewestTrips && spent >= seconds) message[0] = 0;
    uint8_t* const data = message.data();
    const Clock::time_point start = Clock::now();
    check(rf_send(comm, data, bytes, RF_BYTE, peer, nullptr));
    check(rf_recv(comm, data, kShortBytes, RF_BYTE, peer, nullptr));
    const Duration trip = Clock::now() - start;
    trips.push_back(trip.count());
    spent += to_seconds(trip);
  }
  const auto median = trips.begin() + (std::ssize(trips) - 1) / 2;
  std::ranges::nth_element(trips, median);
  return to_seconds(Duration(*median));
}

}  // namespace

std::vector<std::vector<Pair>> choose_pairs(std::span<const Host> hosts) {
  std::vector<std::vector<Pair>> rounds(4);
  for (size_t host = 0; host < hosts.size(); ++host) {
    const std::vector<int>& ranks = hosts[host].ranks;
    if (ranks.size() > 1) rounds[0].push_back({ranks[0], ranks[1]});
    if (host + 1 < hosts.size()) {
      rounds[1 + host % 2].push_back({ranks[0], hosts[host + 1].ranks[0]});
    } else if (hosts.size() > 2) {
      rounds[3].push_back({ranks[0], hosts[0].ranks[0]});
    }
  }
  std::erase_if(rounds, [](const std::vector<Pair>& round) { return round.empty(); });
  return rounds;
}

std::vector<Pair> time_pairs(rf_comm* comm, std::span<const Host> hosts, double seconds_per_round) {
  const int rank = rf_comm_rank(comm);
  std::vector<Pair> pairs;
  for (const std::vector<Pair>& round : choose_pairs(hosts)) {
    // Each is 0 but on the rank that timed it.
    std::vector<double> trips(2 * round.size());
    for (size_t index = 0; index < trips.size(); ++index) {
      const Pair& pair = round[index / 2];
      const size_t bytes = index % 2 == 0 ? kShortBytes : kLongBytes;
      if (rank == pair.from) trips[index] = time_trips(comm, pair.to, bytes, seconds_per_round / 2);
      if (rank == pair.to) answer_trips(comm, pair.from, bytes);
    }
    check(rf_all_reduce(comm, trips.data(), trips.data(), trips.size(), RF_F64, RF_SUM, nullptr));
    for (size_t index = 0; index < round.size(); ++index) {
      pairs.push_back({round[index].from, round[index].to, trips[2 * index] / 2,
                       kLongBytes / trips[2 * index + 1]});
    }
  }
  return pairs;
}

}  // namespace rf::doctor
