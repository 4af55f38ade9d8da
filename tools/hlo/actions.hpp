// What `rankfold hlo` does. Each gives the exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rf::tools {

struct HloRequest {
  std::string file;
  std::optional<int> replicas;
  std::optional<int> partitions;
  std::string function;
  bool json = false;
  std::vector<std::string> inputs;
  std::string output_folder = ".";
  // In a rank that `run` has started: what the user called the file.
  std::string original_name;
};

[[nodiscard]] int lower_hlo(const HloRequest& request);
[[nodiscard]] int run_hlo(const HloRequest& request);
[[nodiscard]] int test_hlo(const std::vector<std::string>& files, bool is_verbose);

}  // namespace rf::tools
