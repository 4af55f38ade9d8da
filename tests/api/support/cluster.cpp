#include "api/support/cluster.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "api/support/expect.hpp"
#include "api/support/process_state.hpp"

namespace rf::test {
namespace {

// A namespace belongs to a thread, so the caller's own stays as it is.
int on_own_thread(const std::function<int()>& work) {
  int result = 0;
  std::jthread([&] { result = work(); }).join();
  return result;
}

int run_shell(const std::string& script) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  return std::system(("PATH=$PATH:/usr/sbin:/sbin\n" + script).c_str());
}

std::string port_of(int host) { return "port" + std::to_string(host); }

std::string port_set(const std::vector<int>& hosts) {
  std::string list;
  for (const int host : hosts) list += (list.empty() ? "" : ", ") + port_of(host);
  return "{ " + list + " }";
}

std::vector<int> ranks_by_host(const Site& site, int host, bool is_on_it) {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(site.hosts); ++rank) {
    if ((site.hosts[rank] == host) == is_on_it) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

Cluster::Namespace::Namespace() {
  const int error = on_own_thread([&] {
    if (unshare(CLONE_NEWNET) == 0) {
      descriptor_ = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    }
    return descriptor_ < 0 ? errno : 0;
  });
  if (error != 0) throw std::system_error(error, std::generic_category(), "make a namespace");
}

Cluster::Namespace::~Namespace() { close(descriptor_); }

void Cluster::Namespace::enter() const {
  if (setns(descriptor_, CLONE_NEWNET) != 0) {
    throw std::system_error(errno, std::generic_category(), "enter a namespace");
  }
}

std::string Cluster::Namespace::path() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

void Cluster::Namespace::run(const std::string& command, const std::string& input) const {
  const std::string script = command + " <<END\n" + input + "END\n";
  const int status =
      on_own_thread([&] { return setns(descriptor_, CLONE_NEWNET) == 0 ? run_shell(script) : -1; });
  if (status != 0) throw std::runtime_error("this failed in a namespace: " + script);
}

Cluster::Cluster(int hosts, Family family) : family_(family), hosts_(hosts) {
  const std::string device = kInterface;
  std::string script = "link add name switch type bridge mcast_snooping 0\nlink set switch up\n";
  for (int host = 0; host < hosts; ++host) {
    // If the two ends had the same index, the kernel would take up to a second to see a carrier.
    script += "link add name " + port_of(host) + " index " + std::to_string(100 + host) +
              " type veth peer name " + device + " netns " + hosts_[host].path() + "\n";
    script += "link set " + port_of(host) + " master switch up\n";
  }
  bridge_.run("ip -batch -", script);
  for (int host = 0; host < hosts; ++host) {
    hosts_[host].run("ip -batch -",
                     "link set lo up\naddress add 192.0.2.1/32 dev lo\naddress add " +
                         address(host) + (family == kIpv4 ? "/24" : "/64 nodad") + " dev " +
                         device + "\nlink set " + device + " up\n");
  }
}

std::string Cluster::address(int host) const {
  return (family_ == kIpv4 ? "10.77.0." : "fd77::") + std::to_string(host + 1);
}

std::string Cluster::address_before_port(int host) const {
  return family_ == kIpv4 ? address(host) + ":" : "[" + address(host) + "]:";
}

void Cluster::cut(const std::vector<int>& some, const std::vector<int>& others) const {
  const auto rule = [](const std::vector<int>& from, const std::vector<int>& to) {
    return "iifname " + port_set(from) + " oifname " + port_set(to) + " drop\n";
  };
  bridge_.run("nft -f -",
              "table bridge faults {\nchain cuts {\ntype filter hook forward priority 0\n" +
                  rule(some, others) + rule(others, some) + "}\n}\n");
}

void Cluster::heal() const { bridge_.run("nft -f -", "delete table bridge faults\n"); }

void Cluster::reject_at(int host) const {
  hosts_.at(host).run("nft -f -",
                      "table inet faults {\nchain wall {\ntype filter hook input priority 0\n"
                      "meta l4proto tcp reject\n}\n}\n");
}

void OnHosts::SetUp() {
  if (const int error = on_own_thread([] { return unshare(CLONE_NEWNET) == 0 ? 0 : errno; })) {
    GTEST_SKIP() << "making a network namespace needs CAP_SYS_ADMIN: "
                 << std::generic_category().message(error);
  }
  const int status = on_own_thread([] {
    if (unshare(CLONE_NEWNET) != 0) return -1;
    return run_shell("ip link add name switch type bridge && nft add table bridge faults");
  });
  if (status != 0) {
    GTEST_SKIP()
        << "this needs iproute2, nftables, CAP_NET_ADMIN and a kernel that filters bridges";
  }
}

std::vector<int> Site::ranks_on(int host) const { return ranks_by_host(*this, host, true); }

std::vector<int> Site::ranks_off(int host) const { return ranks_by_host(*this, host, false); }

rf_status Resident::create(int rank, int size, const rf_comm_options& options, rf_comm** out_comm,
                           const char* secret) const {
  if (site.id_maker != Site::kNobody) return rf_comm_create(&id, rank, size, &options, out_comm);
  const std::string rendezvous =
      cluster.address_before_port(site.hosts[0]) + std::to_string(Cluster::kRendezvousPort);
  const std::array<ScopedVariable, 5> variables = {
      {{"RANKFOLD_RANK", std::to_string(rank).c_str()},
       {"RANKFOLD_WORLD_SIZE", std::to_string(size).c_str()},
       {"RANKFOLD_JOB", "test"},
       {"RANKFOLD_SECRET", secret},
       {"RANKFOLD_RENDEZVOUS", rendezvous.c_str()}}};
  return rf_comm_create_from_env(&options, out_comm);
}

void run_unconnected_on(const Site& site, const ResidentBody& body) {
  const Cluster cluster(std::ranges::max(site.hosts) + 1, site.family);
  const ScopedVariable wired(kWiringVariable, nullptr);
  const ScopedVariable keepalive("RANKFOLD_KEEPALIVE", site.keepalive);
  const Shared<rf_unique_id> id;
  run_unconnected_ranks(static_cast<int>(site.hosts.size()), [&](Rank& self) {
    const int host = site.hosts[self.rank];
    cluster.enter(host);
    if (self.rank == site.id_maker) *id = make_id_on(Cluster::kInterface);
    self.meet();
    body(self, {site, cluster, *id, host});
  });
}

void run_on(const Site& site, const ResidentBody& body) {
  run_unconnected_on(site, [&](Rank& self, const Resident& resident) {
    if (!expect_ok(resident.create(self.rank, self.size, with_timeout(), &self.comm))) return;
    self.meet();
    body(self, resident);
  });
}

}  // namespace rf::test
