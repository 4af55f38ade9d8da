// The variables of `rankfold run`, which a user may also set by hand.
#include "bootstrap/launchers/rankfold_run.hpp"

#include "base/error.hpp"
#include "bootstrap/launch_environment.hpp"
#include "bootstrap/secret.hpp"
#include "os/local_socket.hpp"

namespace rf::bootstrap {
namespace {

constexpr const char* kRankVariable = "RANKFOLD_RANK";
constexpr const char* kSizeVariable = "RANKFOLD_WORLD_SIZE";
constexpr const char* kJobVariable = "RANKFOLD_JOB";

std::string random_text() {
  Digest bytes;
  fill_random(bytes);
  return to_hex(bytes);
}

// The launcher listens under this name once the rank has exited.
std::string exit_marker_name(const JobKey& key, int rank) {
  return key.socket_name(fmt::format("exit {}", rank));
}

}  // namespace

JobPlan plan_job_on_one_host(int size) {
  const std::string secret = read_secret_variable();
  return {size, 0, random_text(), secret.empty() ? random_text() : secret, ""};
}

LaunchedJob::LaunchedJob(JobPlan plan) : plan_(std::move(plan)), exit_markers_(plan_.size) {}

// An empty rendezvous hides that of an enclosing job.
std::vector<std::string> LaunchedJob::variables(int rank) const {
  return {fmt::format("{}={}", kRankVariable, rank),
          fmt::format("RANKFOLD_LOCAL_RANK={}", rank - plan_.first_rank),
          fmt::format("{}={}", kSizeVariable, plan_.size),
          fmt::format("{}={}", kJobVariable, plan_.name),
          fmt::format("{}={}", kSecretVariable, plan_.secret),
          fmt::format("{}={}", kRendezvousVariable, plan_.rendezvous)};
}

void LaunchedJob::announce_exit(int rank) noexcept {
  try {
    const JobKey key = make_job_key(plan_.secret, kOwnLauncher, plan_.name);
    exit_markers_.at(static_cast<size_t>(rank)) = os::listen_local(exit_marker_name(key, rank));
  } catch (const std::exception&) {
    return;  // The others then give up at their timeout.
  }
}

bool has_exited(const JobKey& key, int rank) {
  return os::is_listening(exit_marker_name(key, rank));
}

std::optional<Launch> find_rankfold_run() {
  const bool has_rank = is_set(kRankVariable);
  if (has_rank != is_set(kSizeVariable)) {
    throw_invalid("{} is not set, although {} is", has_rank ? kSizeVariable : kRankVariable,
                  has_rank ? kRankVariable : kSizeVariable);
  }
  const std::optional<Place> place = read_place(kRankVariable, kSizeVariable);
  if (!place) return std::nullopt;
  Launch launch{kOwnLauncher, *place, !is_set(kRendezvousVariable),
                std::string(environment_value(kJobVariable))};
  if (!launch.identity.empty() || place->size == 1) return launch;
  if (launch.is_on_one_host) {
    throw_invalid(
        "{} is set, but neither {} (HOST:PORT, where rank 0 is to listen) nor {} (a name, for a "
        "job on one host)",
        kRankVariable, kRendezvousVariable, kJobVariable);
  }
  // Hosts may spell the host differently.
  launch.identity = fmt::format(
      "port {}", parse_venue(environment_value(kRendezvousVariable), kRendezvousVariable).port);
  return launch;
}

}  // namespace rf::bootstrap
