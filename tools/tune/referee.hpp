// Starts the ranks of a job together, and tells them all how long the slowest took.
#pragma once

#include <optional>

#include "bench/fence.hpp"

namespace rf::tune {

// Every rank calls every function. They throw rf::Error.
class Referee {
 public:
  // Ranks on several hosts share neither memory nor a clock, so they meet in world's collectives.
  Referee(bench::Backend& world, bool spans_hosts);

  // A sample must be this long to hide how unevenly the ranks start.
  [[nodiscard]] double shortest_sample_seconds() const;

  void line_up();
  [[nodiscard]] double agree_on_seconds(Clock::time_point start, Clock::time_point end);
  [[nodiscard]] bool is_any_wrong(uint64_t own_wrong);

 private:
  [[nodiscard]] double greatest(double own);

  bench::Backend& world_;
  std::optional<bench::Fence> fence_;
};

}  // namespace rf::tune
