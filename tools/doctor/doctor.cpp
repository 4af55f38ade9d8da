#include "doctor/doctor.hpp"

#include <filesystem>

#include "bootstrap/launch_environment.hpp"
#include "doctor/pairs.hpp"
#include "print.hpp"
#include "run/launcher.hpp"

namespace rf::doctor {
namespace {

constexpr double kLongestSeconds = 60;

rf_rank_info info_of(const rf_comm* comm, int rank) {
  rf_rank_info info{};
  check(rf_comm_get_rank_info(comm, rank, &info));
  return info;
}

os::Address address_of(const rf_comm* comm, int rank) {
  const std::string_view text = info_of(comm, rank).address;
  if (text.empty()) return {};
  return os::parse_address(bootstrap::parse_venue(text, "an address").host).value_or(os::Address());
}

std::vector<Facts> gather_facts(rf_comm* comm) {
  Facts own = find_own_facts();
  own.address_of_rank_0 = address_of(comm, 0);
  std::vector<Facts> all(rf_comm_size(comm));
  check(rf_all_gather(comm, &own, all.data(), sizeof own, RF_BYTE, nullptr));
  return all;
}

std::vector<Host> find_hosts(const rf_comm* comm, std::span<const Facts> facts) {
  std::vector<Host> hosts(info_of(comm, 0).host_count);
  for (int rank = 0; rank < rf_comm_size(comm); ++rank) {
    hosts[info_of(comm, rank).host].ranks.push_back(rank);
  }
  for (Host& host : hosts) host.address = address_of(comm, host.ranks[0]);
  if (hosts.size() > 1) hosts[0].address = facts[hosts[1].ranks[0]].address_of_rank_0;
  return hosts;
}

// The second rank of each host tries to read the first.
void try_direct_reads(rf_comm* comm, Findings& findings) {
  std::vector<uint8_t> refused(findings.hosts.size());
  const int own = info_of(comm, rf_comm_rank(comm)).host;
  const Host& host = findings.hosts[own];
  if (host.ranks.size() > 1 && host.ranks[1] == rf_comm_rank(comm)) {
    const os::ProcessCard& first = findings.facts_of(host).process;
    std::byte sink{};
    refused[own] = os::PeerMemory().read(first, first.token_address, 1, &sink) ? 0 : 1;
  }
  check(
      rf_all_reduce(comm, refused.data(), refused.data(), refused.size(), RF_U8, RF_MAX, nullptr));
  for (size_t index = 0; index < refused.size(); ++index) {
    findings.hosts[index].refuses_direct_reads = refused[index] != 0;
  }
}

void run_as_rank(const Request& request) {
  const std::optional<bootstrap::Launch> launch = bootstrap::find_launch();
  rf_comm* const comm = tools::join_job();
  const std::unique_ptr<rf_comm, decltype(&rf_comm_destroy)> owner(comm, rf_comm_destroy);

  Findings findings{launch ? launch->launcher : "", read_settings(), gather_facts(comm)};
  findings.hosts = find_hosts(comm, findings.ranks);
  findings.network = info_of(comm, findings.hosts.back().ranks[0]).transport;
  try_direct_reads(comm, findings);
  findings.pairs = time_pairs(comm, findings.hosts, request.seconds_per_round);
  check(rf_comm_finalize(comm));
  if (rf_comm_rank(comm) == 0) tools::print(make_report(findings));
}

}  // namespace

int run(const Request& request) {
  if (!(request.seconds_per_round >= 0 && request.seconds_per_round <= kLongestSeconds)) {
    throw_invalid("--time must be from 0 to {:g} seconds", kLongestSeconds);
  }
  if (!request.ranks) {
    run_as_rank(request);
    return EXIT_SUCCESS;
  }
  // Mistakes are reported once here, and not by every rank.
  std::ignore = read_settings();
  return tools::launch({.ranks = *request.ranks,
                        .command = {std::filesystem::read_symlink("/proc/self/exe"), "doctor",
                                    fmt::format("--time={}", request.seconds_per_round)}});
}

}  // namespace rf::doctor
