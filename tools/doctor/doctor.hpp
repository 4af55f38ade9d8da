// `rankfold doctor`: examines the job that it is run as.
#pragma once

#include <optional>

namespace rf::doctor {

struct Request {
  std::optional<int> ranks;  // To start on this host. Without, this process is a rank.
  double seconds_per_round = 0.4;
};

// Returns the exit status. Rank 0 prints. Throws rf::Error.
[[nodiscard]] int run(const Request& request);

}  // namespace rf::doctor
