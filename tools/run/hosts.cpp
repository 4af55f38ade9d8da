#include "run/hosts.hpp"

#include <cstdio>

#include "bootstrap/launchers/launcher.hpp"
#include "bootstrap/meet.hpp"
#include "bootstrap/secret.hpp"
#include "bootstrap/terms.hpp"
#include "run/output_forwarder.hpp"

namespace rf::tools {
namespace {

constexpr Duration kTimeUntilNote = std::chrono::seconds(5);

bootstrap::Venue find_venue(const LaunchOptions& options) {
  using bootstrap::kRendezvousVariable;
  if (!options.rendezvous.empty())
    return bootstrap::parse_venue(options.rendezvous, "--rendezvous");
  if (!bootstrap::is_set(kRendezvousVariable)) {
    throw_invalid("--hosts-total needs --rendezvous HOST:PORT: host 0, and a free port there");
  }
  return bootstrap::parse_venue(environment_value(kRendezvousVariable), kRendezvousVariable);
}

bootstrap::Roster meet_hosts(const LaunchOptions& options, const bootstrap::Venue& venue,
                             const bootstrap::JobKey& key) {
  const Settings settings = read_settings();
  Stopwatch waited;
  bool has_noted = false;
  const auto note_long_wait = [&] {
    if (waited.elapsed() >= kTimeUntilNote && !std::exchange(has_noted, true)) {
      const std::string note = fmt::format("host {} of {} is waiting for the others at {}",
                                           options.host_index, options.hosts, venue.text());
      std::fputs(format_note(note).c_str(), stderr);
    }
    return kTimeUntilNote;
  };
  return bootstrap::meet(venue,
                         {.role = bootstrap::Role::kLauncher,
                          .key = key,
                          .application = {{bootstrap::kVersion, options.host_index, options.hosts},
                                          {.ranks = options.ranks}},
                          .timeout = settings.timeout,
                          .keepalive = settings.keepalive,
                          .before_waiting = note_long_wait});
}

}  // namespace

bootstrap::JobPlan plan_job(const LaunchOptions& options) {
  if (options.host_index < 0 || options.host_index >= options.hosts) {
    throw_invalid("--host-index is {}; with {} hosts it must be from 0 to {}", options.host_index,
                  options.hosts, options.hosts - 1);
  }
  if (options.hosts == 1) {
    if (!options.rendezvous.empty()) std::ignore = find_venue(options);
    return bootstrap::plan_job_on_one_host(options.ranks);
  }
  const bootstrap::Venue venue = find_venue(options);
  const std::string secret = bootstrap::require_secret();
  const bootstrap::JobKey key(std::as_bytes(std::span(secret)));
  const bootstrap::Roster roster = meet_hosts(options, venue, key.derive("launchers"));

  // The ranks get a secret for this job alone, so a dump of their environment spoils no key file.
  const std::string name = fmt::format("{:016x}", roster.session);
  bootstrap::JobPlan plan{0, 0, name, bootstrap::to_hex(key.sign("job " + name)), venue.text()};
  for (int host = 0; host < options.hosts; ++host) {
    if (host == options.host_index) plan.first_rank = plan.size;
    plan.size += roster.seats[host].ranks;
  }
  if (plan.size > kMaxRanks) {
    throw_invalid("the hosts have {} ranks in all; the most is {}", plan.size, kMaxRanks);
  }
  return plan;
}

}  // namespace rf::tools
