// Which launcher started this process, and from that the key and the venue of its job.
#pragma once

#include "bootstrap/launchers/launcher.hpp"

namespace rf::bootstrap {

// The innermost, if launchers nest. Empty when none started this process.
[[nodiscard]] std::optional<Launch> find_launch();

struct LaunchEnvironment {
  JobKey key;
  std::optional<Venue> venue{};  // Empty if all ranks are on this host.
};

// May wait for rank 0's invitation. Calls must not overlap.
[[nodiscard]] LaunchEnvironment read_launch_environment(const Launch& launch,
                                                        const Settings& settings,
                                                        const BeforeWaiting& before_waiting);

// Where rank 0 opens a standing rendezvous: on the chosen interface, or else on all.
[[nodiscard]] os::Address address_to_listen_at(const Settings& settings);

// secret may be empty for a job on one host.
[[nodiscard]] JobKey make_job_key(std::string_view secret, std::string_view launcher,
                                  std::string_view identity);

}  // namespace rf::bootstrap
