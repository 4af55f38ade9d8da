// One function for each thing that can be amiss.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/error.hpp"
#include "doctor/findings.hpp"

namespace rf::doctor {
namespace {

using Advice = std::vector<std::string>;

std::string describe_hosts(const std::vector<int>& hosts) {
  return describe_ranks(hosts).replace(0, std::string_view("rank").size(), "host");
}

template <typename Test>
std::vector<int> hosts_where(const Findings& findings, const Test& test) {
  std::vector<int> hosts;
  for (int host = 0; host < std::ssize(findings.hosts); ++host) {
    if (test(findings.hosts[host])) hosts.push_back(host);
  }
  return hosts;
}

struct Machine {
  std::vector<int> hosts;
  int ranks = 0;
  cpu_set_t cpus{};

  [[nodiscard]] int processors() const { return CPU_COUNT(&cpus); }
};

std::vector<Machine> find_machines(const Findings& findings) {
  std::vector<Machine> machines;
  std::map<uint64_t, size_t> places;
  for (int host = 0; host < std::ssize(findings.hosts); ++host) {
    const uint64_t id = findings.facts_of(findings.hosts[host]).machine;
    if (places.try_emplace(id, machines.size()).second) machines.emplace_back();
    Machine& machine = machines[places[id]];
    machine.hosts.push_back(host);
    for (const int rank : findings.hosts[host].ranks) {
      CPU_OR(&machine.cpus, &machine.cpus, &findings.ranks[rank].cpus);
      ++machine.ranks;
    }
  }
  return machines;
}

void check_launcher(const Findings& findings, Advice& advice) {
  if (!findings.launcher.empty()) return;
  advice.emplace_back(
      "No launcher started this, so there was nothing to measure. Start it as you start your job, "
      "as in `mpirun rankfold doctor`, or add -n.");
}

void check_processors(const Findings& findings, Advice& advice) {
  std::map<std::pair<int, int>, std::vector<int>> crowded;
  for (const Machine& machine : find_machines(findings)) {
    if (machine.ranks <= machine.processors()) continue;
    std::vector<int>& hosts = crowded[{machine.ranks, machine.processors()}];
    hosts.insert(hosts.end(), machine.hosts.begin(), machine.hosts.end());
    std::ranges::sort(hosts);
  }
  for (const auto& [counts, hosts] : crowded) {
    advice.push_back(fmt::format(
        "On {} there are more ranks than processors: {} take turns on {}, so calls wait for "
        "context switches. Start fewer ranks there, or have the launcher bind them less narrowly.",
        describe_hosts(hosts), counts.first, counts.second));
  }
  const std::vector<int> throttled = hosts_where(findings, [&](const Host& host) {
    const int quota = findings.facts_of(host).cpu_quota;
    return quota != 0 && quota < std::ssize(host.ranks);
  });
  if (throttled.empty()) return;
  advice.push_back(fmt::format(
      "On {} the control group's CPU quota is less than one processor for each rank. If the ranks "
      "share it, the kernel will pause them all whenever it is used up. Raise the limit.",
      describe_hosts(throttled)));
}

const char* why_apart(const Findings& findings, const Facts& first, const Facts& second) {
  if (!shares_memory(findings.settings.transport)) return "RANKFOLD_TRANSPORT leaves out shm";
  if (first.network_namespace != second.network_namespace) {
    return "they are in different network namespaces. Containers must share one for that, as with "
           "--network=host";
  }
  if (first.user != second.user) return "they run as different users";
  if (!findings.settings.host_label.empty()) return "RANKFOLD_HOST_LABEL keeps them apart";
  return "they could not pass it through a local socket. A sandbox may forbid that";
}

void check_shared_memory(const Findings& findings, Advice& advice) {
  std::map<std::string_view, std::vector<int>> by_reason;
  for (const Machine& machine : find_machines(findings)) {
    if (machine.hosts.size() == 1) continue;
    std::vector<int>& hosts =
        by_reason[why_apart(findings, findings.facts_of(findings.hosts[machine.hosts[0]]),
                            findings.facts_of(findings.hosts[machine.hosts[1]]))];
    hosts.insert(hosts.end(), machine.hosts.begin(), machine.hosts.end());
    std::ranges::sort(hosts);
  }
  for (const auto& [reason, hosts] : by_reason) {
    advice.push_back(fmt::format(
        "Ranks of {} run on the same machine but do not share memory, which is faster: {}.",
        describe_hosts(hosts), reason));
  }
}

void check_direct_reads(const Findings& findings, Advice& advice) {
  const std::vector<int> hosts =
      hosts_where(findings, [](const Host& host) { return host.refuses_direct_reads; });
  if (hosts.empty()) return;
  advice.push_back(fmt::format(
      "On {} process_vm_readv is forbidden between ranks, so long copies from huge pages take two "
      "passes instead of one. See kernel.yama.ptrace_scope, and a container's seccomp profile and "
      "pid namespace.",
      describe_hosts(hosts)));
}

void check_descriptors(const Findings& findings, Advice& advice) {
  if (findings.hosts.size() == 1) return;
  // Control, collectives and sends may each take a connection to every rank.
  const size_t needed = 3 * findings.ranks.size() + 64;
  const std::vector<int> hosts = hosts_where(findings, [&](const Host& host) {
    return findings.facts_of(host).descriptor_limit < needed;
  });
  if (hosts.empty()) return;
  advice.push_back(
      fmt::format("On {} the hard limit on open files is below the {} that a rank may need for one "
                  "communicator of this size. Raise it (ulimit -Hn).",
                  describe_hosts(hosts), needed));
}

void check_addresses(const Findings& findings, Advice& advice) {
  if (findings.hosts.size() == 1) return;
  const std::vector<int> looped =
      hosts_where(findings, [](const Host& host) { return host.address.is_loopback(); });
  if (!looped.empty()) {
    advice.push_back(fmt::format(
        "The traffic of {} goes over loopback, so these figures say nothing about a network, and "
        "no other machine could join.",
        describe_hosts(looped)));
  }
  const Interface* const first = findings.interface_of(findings.hosts[0]);
  if (first == nullptr) return;
  const auto differing = [&](const auto& differs) {
    return hosts_where(findings, [&](const Host& host) {
      const Interface* const used = findings.interface_of(host);
      return used != nullptr && differs(*used);
    });
  };
  const std::vector<int> routed =
      differing([&](const Interface& used) { return !used.is_in_subnet_of(*first); });
  if (!routed.empty()) {
    advice.push_back(fmt::format(
        "The subnet of host 0 ({}/{}) does not hold {}, so traffic crosses a router. If the hosts "
        "have a network in common, name its interface in RANKFOLD_INTERFACE.",
        first->address.ip_text(), first->prefix_bits, describe_hosts(routed)));
  }
  const std::vector<int> uneven =
      differing([&](const Interface& used) { return used.mtu != first->mtu; });
  if (!uneven.empty()) {
    advice.push_back(fmt::format(
        "The MTU of {} differs from the {} of host 0. Connections use the lesser. Make them equal.",
        describe_hosts(uneven), first->mtu));
  }
}

// Bridges for containers have the same address on every host, and connect none of them.
bool is_faster_on_all_hosts(const Findings& findings, const Interface& candidate) {
  std::set<std::string> addresses;
  return std::ranges::all_of(findings.hosts, [&](const Host& host) {
    const Interface* const used = findings.interface_of(host);
    return used != nullptr && used->megabits != 0 &&
           std::ranges::any_of(findings.facts_of(host).interfaces(), [&](const Interface& each) {
             return each.megabits > used->megabits && each.is_in_subnet_of(candidate) &&
                    addresses.insert(each.address.ip_text()).second;
           });
  });
}

void check_unused_hardware(const Findings& findings, Advice& advice) {
  if (findings.hosts.size() == 1) return;
  const Interface* best = nullptr;
  for (const Interface& each : findings.facts_of(findings.hosts[0]).interfaces()) {
    if ((best == nullptr || each.megabits > best->megabits) &&
        is_faster_on_all_hosts(findings, each)) {
      best = &each;
    }
  }
  if (best != nullptr) {
    advice.push_back(
        fmt::format("Every host has a faster interface, in one subnet, than the one in use. On "
                    "host 0 it is {0} "
                    "({1:g} Gbit/s). Try RANKFOLD_INTERFACE={0}.",
                    best->name.data(), best->megabits / 1e3));
  }
  if (findings.network == "tcp" && std::ranges::all_of(findings.ranks, &Facts::has_rdma)) {
    advice.emplace_back(
        "Every host has RDMA devices, which TCP does not use. Try RANKFOLD_TRANSPORT=shm,ucx.");
  }
}

double median_of(const std::vector<Pair>& pairs, double Pair::* figure) {
  std::vector<double> values;
  values.reserve(pairs.size());
  for (const Pair& pair : pairs) values.push_back(pair.*figure);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// A host is to blame if both of its links in the ring are much worse than the others.
void check_outliers(const Findings& findings, Advice& advice) {
  constexpr double kLatencyFactor = 3;
  constexpr double kBandwidthFactor = 2;
  // Hosts that share a machine are timed while they slow each other down.
  if (findings.hosts.size() < 3 || find_machines(findings).size() != findings.hosts.size()) return;
  std::vector<Pair> links = findings.pairs;
  std::erase_if(links, [&](const Pair& pair) {
    return findings.host_of(pair.from) == findings.host_of(pair.to);
  });
  for (int host = 0; host < std::ssize(findings.hosts); ++host) {
    const int rank = findings.hosts[host].ranks[0];
    std::vector<Pair> own;
    std::vector<Pair> others;
    for (const Pair& link : links)
      (link.from == rank || link.to == rank ? own : others).push_back(link);
    if (own.size() != 2 || others.empty()) continue;
    const double latency = std::min(own[0].latency_seconds, own[1].latency_seconds);
    const double bandwidth = std::max(own[0].bytes_per_second, own[1].bytes_per_second);
    const double usual_latency = median_of(others, &Pair::latency_seconds);
    const double usual_bandwidth = median_of(others, &Pair::bytes_per_second);
    if (latency < kLatencyFactor * usual_latency &&
        bandwidth > usual_bandwidth / kBandwidthFactor) {
      continue;
    }
    advice.push_back(fmt::format(
        "Host {} ({}) is slow to both of its neighbours: at best {:.1f} us and {:.2f} GB/s, where "
        "others get {:.1f} us and {:.2f} GB/s. Collectives go at the pace of the slowest host. "
        "Check its link and its load.",
        host, findings.ranks[rank].host_name.data(), latency * 1e6, bandwidth / 1e9,
        usual_latency * 1e6, usual_bandwidth / 1e9));
  }
}

}  // namespace

std::vector<std::string> advise(const Findings& findings) {
  Advice advice;
  for (const auto check :
       {check_launcher, check_processors, check_shared_memory, check_addresses,
        check_unused_hardware, check_outliers, check_descriptors, check_direct_reads}) {
    check(findings, advice);
  }
  return advice;
}

}  // namespace rf::doctor
