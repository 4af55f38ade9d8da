// Turns a call into a schedule: picks an algorithm from the catalogue, and its parameters.
#pragma once

#include <span>

#include "algorithms/algorithms.hpp"
#include "base/settings.hpp"
#include "base/signature.hpp"

namespace rf::algorithms {

// The bytes of one premul_sum factor.
inline constexpr size_t kScaleBytes = 8;

// All that a choice may depend on besides the call. It is the same on every rank.
struct Topology {
  int ranks;
  int cores;  // That the ranks have between them.
  size_t max_message_bytes;
  Algorithm forced;

  [[nodiscard]] bool is_crowded() const { return ranks > cores; }
};

struct Entry {
  Collective collective;
  Algorithm algorithm;
  Build* build;
};

[[nodiscard]] std::span<const Entry> catalogue();

// A collective that lacks the forced algorithm uses the one that it has.
[[nodiscard]] schedule::Schedule make_schedule(const Signature& call, int rank,
                                               const Topology& topology);

}  // namespace rf::algorithms
