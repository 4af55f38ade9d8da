// What `rankfold run` tells its ranks.
#pragma once

#include <string>
#include <vector>

#include "bootstrap/job_key.hpp"
#include "os/descriptor.hpp"

namespace rf::bootstrap {

inline constexpr const char* kOwnLauncher = "rankfold run";

// A job, as one of its launchers knows it.
struct JobPlan {
  int size;
  int first_rank;  // Of those that this launcher starts.
  std::string name;
  std::string secret;
  std::string rendezvous;  // Empty on one host.
};

// Has a fresh name, and a fresh secret unless RANKFOLD_SECRET is set.
[[nodiscard]] JobPlan plan_job_on_one_host(int size);

// The launcher's side of a job. Throws rf::Error.
class LaunchedJob {
 public:
  explicit LaunchedJob(JobPlan plan);

  // "NAME=value" for each variable to set in a rank's environment.
  [[nodiscard]] std::vector<std::string> variables(int rank) const;

  // Lets ranks that wait for this one to join learn that it never will. Never throws.
  void announce_exit(int rank) noexcept;

 private:
  JobPlan plan_;
  std::vector<os::Descriptor> exit_markers_;
};

// Whether a launcher on this host has announced that the rank exited.
[[nodiscard]] bool has_exited(const JobKey& key, int rank);

}  // namespace rf::bootstrap
