// `rankfold explain --scale`: how a call would grow with the number of hosts.
#pragma once

#include <functional>
#include <string>

#include "catalogue/call.hpp"

namespace rf::catalogue_tool {

inline constexpr int kMostModelledRanks = 4096;

struct ChosenCall {
  Call call;
  const algorithms::Entry* entry;
};

// A row for each job of 4, 16, 64, ... ranks that needs several hosts. Throws if there is none, or
// if the verifier finds a flaw.
[[nodiscard]] std::string tabulate_scale(
    int per_host, int most_ranks, bool as_json,
    const std::function<ChosenCall(const SharedPlacement&)>& choose);

}  // namespace rf::catalogue_tool
