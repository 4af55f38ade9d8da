// The doctor's advice on clusters that are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "doctor/pairs.hpp"

namespace rf::doctor {
namespace {

using testing::HasSubstr;

void add_interface(Facts& facts, std::string_view name, const std::string& address, int megabits) {
  Interface& added = facts.interface_slots.at(facts.interface_count++);
  added = {{}, os::parse_address(address).value(), 24, 1500, megabits};
  name.copy(added.name.data(), name.size());
}

// Two ranks on each host, and nothing amiss.
Findings make_cluster(int hosts) {
  Findings cluster{.launcher = "srun", .network = "tcp"};
  for (int rank = 0; rank < 2 * hosts; ++rank) {
    Facts facts{.machine = static_cast<uint64_t>(rank / 2), .descriptor_limit = 4096};
    CPU_SET(rank % 2, &facts.cpus);
    add_interface(facts, "eth0", "10.0.0." + std::to_string(rank / 2 + 1), 1000);
    add_interface(facts, "docker0", "172.17.0.1", 10000);
    cluster.ranks.push_back(facts);
    if (rank % 2 == 0) cluster.hosts.push_back({{rank, rank + 1}, facts.interfaces()[0].address});
  }
  for (const std::vector<Pair>& round : choose_pairs(cluster.hosts)) {
    for (const Pair& pair : round) cluster.pairs.push_back({pair.from, pair.to, 20e-6, 1e8});
  }
  return cluster;
}

std::string only_advice(const Findings& findings) {
  const std::vector<std::string> advice = advise(findings);
  EXPECT_LE(advice.size(), 1U);
  return advice.empty() ? "" : advice[0];
}

TEST(DoctorAdvice, ASoundClusterGetsNone) {
  for (const int hosts : {1, 2, 3, 16}) {
    EXPECT_THAT(make_report(make_cluster(hosts)), HasSubstr("No advice"));
  }
}

TEST(DoctorAdvice, RanksBoundToOneProcessorOrThrottled) {
  Findings cluster = make_cluster(3);
  cluster.ranks[3].cpus = cluster.ranks[2].cpus;
  EXPECT_THAT(only_advice(cluster), HasSubstr("On host 1 there are more ranks than processors"));
  cluster = make_cluster(3);
  cluster.ranks[4].cpu_quota = 1;
  EXPECT_THAT(only_advice(cluster), HasSubstr("On host 2 the control group's CPU quota"));
}

TEST(DoctorAdvice, MixedSubnets) {
  Findings cluster = make_cluster(3);
  add_interface(cluster.ranks[4], "eth1", "10.0.1.3", 1000);
  cluster.hosts[2].address = cluster.ranks[4].interfaces().back().address;
  EXPECT_THAT(only_advice(cluster), HasSubstr("(10.0.0.1/24) does not hold host 2"));
}

TEST(DoctorAdvice, AFasterInterfaceCountsOnceEveryHostHasIt) {
  Findings cluster = make_cluster(2);
  add_interface(cluster.ranks[0], "ib0", "10.1.0.1", 100000);
  EXPECT_EQ(only_advice(cluster), "");
  add_interface(cluster.ranks[2], "ib0", "10.1.0.2", 100000);
  EXPECT_THAT(only_advice(cluster), HasSubstr("(100 Gbit/s). Try RANKFOLD_INTERFACE=ib0"));
}

TEST(DoctorAdvice, UnusedRdma) {
  Findings cluster = make_cluster(2);
  for (Facts& facts : cluster.ranks) facts.has_rdma = true;
  EXPECT_THAT(only_advice(cluster), HasSubstr("RANKFOLD_TRANSPORT=shm,ucx"));
  cluster.network = "ucx";
  EXPECT_EQ(only_advice(cluster), "");
}

TEST(DoctorAdvice, AnOutlierIsBlamedAndNotItsNeighbours) {
  for (const int hosts : {3, 4, 9}) {
    Findings late = make_cluster(hosts);
    Findings narrow = late;
    for (size_t index = 0; index < late.pairs.size(); ++index) {
      if (late.pairs[index].from != 4 && late.pairs[index].to != 4) continue;
      late.pairs[index].latency_seconds *= 10;
      narrow.pairs[index].bytes_per_second /= 10;
    }
    EXPECT_THAT(only_advice(late), HasSubstr("Host 2 "));
    EXPECT_THAT(only_advice(narrow), HasSubstr("Host 2 "));
  }
}

TEST(DoctorPairs, GrowWithTheHostsAndNoHostIsInTwoAtOnce) {
  for (const int hosts : {3, 4, 65}) {
    const Findings cluster = make_cluster(hosts);
    EXPECT_EQ(std::ssize(cluster.pairs), 2 * hosts);
    for (const std::vector<Pair>& round : choose_pairs(cluster.hosts)) {
      std::set<int> busy;
      for (const Pair& pair : round) {
        for (const int host : std::set{cluster.host_of(pair.from), cluster.host_of(pair.to)}) {
          EXPECT_TRUE(busy.insert(host).second);
        }
      }
    }
  }
}

}  // namespace
}  // namespace rf::doctor
