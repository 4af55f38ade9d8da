// `rankfold explain` for a collective: the candidates, the winner and its steps.
#pragma once

#include <optional>
#include <string>

namespace rf::catalogue_tool {

// As the user typed it.
struct Question {
  std::string collective{};
  std::optional<int> ranks{};
  std::optional<int> cores{};
  int machine_cores = 1;  // The default of both on one host.
  std::optional<std::string> hosts{};
  bool is_one_machine = false;
  std::optional<int> scale{};  // Ranks on each host, for a table of ever larger jobs.
  std::string bytes = "1M";
  std::string dtype = "f32";
  std::string op = "sum";
  int root = 0;
  int rank = 0;  // Whose steps are shown.
  // Each replaces its environment variable.
  std::optional<std::string> algorithm{};
  std::optional<std::string> protocol{};
  bool json = false;
};

// Throws rf::Error for a bad question, and where the call itself would be refused.
[[nodiscard]] std::string explain(const Question& question);

}  // namespace rf::catalogue_tool
