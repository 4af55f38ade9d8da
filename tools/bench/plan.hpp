// From the flags of `rankfold bench` to the cases that it measures.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bench/case.hpp"

namespace rf::bench {

// As the user typed them.
struct Selection {
  std::string collective{};
  std::string min_bytes = "8";
  std::string max_bytes = "64M";
  size_t step_factor = 2;
  // If set, sizes rise by this much and not by the factor.
  std::optional<std::string> step_bytes{};
  // If not empty, replaces the range.
  std::vector<std::string> sizes{};
  // Each is a name or "all".
  std::vector<std::string> dtypes = {"f32"};
  std::vector<std::string> ops = {"sum"};
  // A rank, or "all" for each in turn.
  std::string root = "all";
  bool shared = false;
  Mode mode = Mode::kBlocking;
  int window = 1;
};

// The out-of-place cases, by type, then op, then size. Throws rf::Error, naming the flag at fault.
[[nodiscard]] std::vector<Case> plan_cases(const Selection& selection, int ranks);

}  // namespace rf::bench
