// Which pairs of ranks the doctor times, and how.
#pragma once

#include <rankfold/rankfold.h>

#include "doctor/findings.hpp"
#include "job.hpp"

namespace rf::doctor {

using tools::check;

// Rounds of pairs that run at the same time, and have no host in common: two ranks of each host,
// and then each host with the next in a ring. There are at most four rounds.
[[nodiscard]] std::vector<std::vector<Pair>> choose_pairs(std::span<const Host> hosts);

// A collective. Every rank gets all results.
[[nodiscard]] std::vector<Pair> time_pairs(rf_comm* comm, std::span<const Host> hosts,
                                           double seconds_per_round);

}  // namespace rf::doctor
