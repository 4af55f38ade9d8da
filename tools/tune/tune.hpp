// `rankfold tune`.
#pragma once

#include <string>
#include <vector>

namespace rf::tune {

// As the user typed it.
struct Request {
  // Empty: all that have more than one algorithm.
  std::vector<std::string> collectives{};
  // A job is started for each. Empty: this process's job, or else one rank for each processor.
  std::vector<int> rank_counts{};
  std::vector<std::string> sizes = {"8",   "64",   "256", "1K", "4K", "16K",
                                    "64K", "256K", "1M",  "4M", "16M"};
  // One whose partial results are its elements, and one whose are wider.
  std::vector<std::string> dtypes = {"f32", "bf16"};
  double seconds = 0.02;
  bool shared = false;
  std::string path = "rankfold-tuning.json";
  bool dry_run = false;
};

// Gives the exit status. Throws rf::Error.
[[nodiscard]] int run(const Request& request);

}  // namespace rf::tune
