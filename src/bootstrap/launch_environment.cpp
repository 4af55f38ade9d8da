#include "bootstrap/launch_environment.hpp"

#include <charconv>

#include "base/error.hpp"
#include "os/local_socket.hpp"

namespace rf::bootstrap {
namespace {

constexpr const char* kRankVariable = "RANKFOLD_RANK";
constexpr const char* kSizeVariable = "RANKFOLD_WORLD_SIZE";
constexpr const char* kJobVariable = "RANKFOLD_JOB";
constexpr const char* kSecretVariable = "RANKFOLD_SECRET";

std::string random_text() {
  Digest bytes;
  fill_random(bytes);
  return to_hex(bytes);
}

JobKey job_key(std::string_view secret, std::string_view job) {
  return JobKey(std::as_bytes(std::span(secret))).derive(job);
}

// The launcher listens under this name once the rank has exited.
std::string exit_marker_name(const JobKey& key, int rank) {
  return key.socket_name(fmt::format("exit {}", rank));
}

std::optional<int> parse_integer(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string_view required_value(const char* variable) {
  const std::string_view text = environment_value(variable);
  if (text.empty()) {
    throw_invalid("{} is not set, although other variables of `rankfold run` are", variable);
  }
  return text;
}

int required_integer(const char* variable, int lowest, int highest) {
  const std::string_view text = required_value(variable);
  const std::optional<int> value = parse_integer(text);
  if (!value || *value < lowest || *value > highest) {
    throw_invalid("{} is \"{}\"; valid values: {} to {}", variable, text, lowest, highest);
  }
  return *value;
}

// Each of another launcher's ranks would otherwise compute alone, and get wrong sums in silence.
void refuse_other_launchers() {
  for (const char* variable :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const int size = parse_integer(environment_value(variable)).value_or(1);
    if (size <= 1) continue;
    throw Error(RF_ERROR_UNSUPPORTED,
                fmt::format("{}={} shows a launcher that rankfold cannot join; start the job with "
                            "`rankfold run`, or hand round a unique id",
                            variable, size));
  }
}

}  // namespace

LaunchedJob::LaunchedJob(int size)
    : size_(size), name_(random_text()), secret_(environment_value(kSecretVariable)) {
  if (size < 1 || size > kMaxRanks) {
    throw_invalid("the number of ranks is {}; valid values: 1 to {}", size, kMaxRanks);
  }
  if (secret_.empty()) secret_ = random_text();
  exit_markers_.resize(static_cast<size_t>(size));
}

std::vector<std::string> LaunchedJob::variables(int rank) const {
  return {fmt::format("{}={}", kRankVariable, rank), fmt::format("{}={}", kSizeVariable, size_),
          fmt::format("{}={}", kJobVariable, name_),
          fmt::format("{}={}", kSecretVariable, secret_)};
}

void LaunchedJob::announce_exit(int rank) noexcept {
  try {
    os::Descriptor& marker = exit_markers_.at(static_cast<size_t>(rank));
    if (!marker) marker = os::listen_local(exit_marker_name(job_key(secret_, name_), rank));
  } catch (const std::exception&) {
    return;  // The others then give up at their timeout.
  }
}

bool LaunchEnvironment::has_exited(int peer) const {
  return os::is_listening(exit_marker_name(key, peer));
}

std::optional<LaunchEnvironment> read_launch_environment() {
  if (environment_value(kRankVariable).empty() && environment_value(kSizeVariable).empty()) {
    refuse_other_launchers();
    return std::nullopt;
  }
  const int size = required_integer(kSizeVariable, 1, kMaxRanks);
  const int rank = required_integer(kRankVariable, 0, size - 1);
  const std::string_view job = required_value(kJobVariable);
  LaunchEnvironment environment{rank, size, job_key(required_value(kSecretVariable), job)};
  if (const std::string_view text = environment_value("RANKFOLD_RENDEZVOUS"); !text.empty()) {
    environment.venue = parse_venue(text, "RANKFOLD_RENDEZVOUS");
  }
  return environment;
}

}  // namespace rf::bootstrap
