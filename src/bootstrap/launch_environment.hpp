// What `rankfold run` tells its ranks, and how they read it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "bootstrap/venue.hpp"
#include "os/descriptor.hpp"

namespace rf::bootstrap {

// The launcher's side of a job. Throws rf::Error.
class LaunchedJob {
 public:
  // Makes a fresh job name, and a fresh secret unless RANKFOLD_SECRET is set.
  explicit LaunchedJob(int size);

  // "NAME=value" for each variable to set in a rank's environment.
  [[nodiscard]] std::vector<std::string> variables(int rank) const;

  // Lets ranks that wait for this one to join learn that it never will. Never throws.
  void announce_exit(int rank) noexcept;

 private:
  int size_;
  std::string name_;
  std::string secret_;
  std::vector<os::Descriptor> exit_markers_;
};

// A rank's side of a job.
struct LaunchEnvironment {
  int rank;
  int size;
  JobKey key;
  std::optional<Venue> venue{};  // Empty if all ranks are on this host.

  // Whether the launcher has announced that peer exited.
  [[nodiscard]] bool has_exited(int peer) const;
};

// Empty when no launcher started this process.
[[nodiscard]] std::optional<LaunchEnvironment> read_launch_environment();

}  // namespace rf::bootstrap
