// PyTorch's torchrun, and the scripts and operators that set the same variables.
#include <filesystem>

#include "bootstrap/launchers/launcher.hpp"

namespace rf::bootstrap {
namespace {

constexpr int kLastPort = 65535;

bool is_loopback(const std::string& host) {
  return host == "localhost" || os::parse_address(host).value_or(os::Address()).is_loopback();
}

// An agent gives each attempt a folder of a random name, and each rank a folder in that.
std::string attempt_folder() {
  const std::filesystem::path file = environment_value("TORCHELASTIC_ERROR_FILE");
  return file.parent_path().parent_path();
}

}  // namespace

std::optional<Launch> find_torchrun() {
  return is_set("TORCHELASTIC_RUN_ID") ? find_torch_variables() : std::nullopt;
}

std::optional<Launch> find_torch_variables() {
  const std::optional<Place> place = read_place("RANK", "WORLD_SIZE");
  if (!place) return std::nullopt;
  std::string host(environment_value("MASTER_ADDR"));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::optional<int> local_size = read_integer("LOCAL_WORLD_SIZE", 1, kMaxRanks);

  Launch launch{"torchrun", *place, local_size ? *local_size == place->size : is_loopback(host),
                join_values({"TORCHELASTIC_RUN_ID", "MASTER_PORT"})};
  // Each agent counts only the restarts that its own ranks caused, so hosts may differ in that.
  // They need not agree: no agent starts ranks before all have ended their old ones.
  if (launch.is_on_one_host) {
    launch.identity += join_values({"TORCHELASTIC_RESTART_COUNT"}) + attempt_folder();
  } else if (const auto port = read_integer("MASTER_PORT", 1, kLastPort); port && !host.empty()) {
    // The agent's store may be listening on MASTER_PORT itself.
    const int beside = *port == kLastPort ? *port - 1 : *port + 1;
    launch.venue = Venue{.host = host, .port = static_cast<uint16_t>(beside)};
  }
  return launch;
}

}  // namespace rf::bootstrap
