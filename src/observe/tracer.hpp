// Turns what one rank of one communicator does into slices of a trace.
#pragma once

#include <unordered_map>

#include "observe/place.hpp"
#include "observe/trace.hpp"

namespace rf::observe {

class Tracer {
 public:
  Tracer(Trace& trace, Place place) : trace_(trace), place_(std::move(place)) {}

  // As in engine::Observer, but they may throw.
  void waited(const engine::Activity& activity, int peer, engine::Interval interval);
  void ended(const engine::Activity& activity, engine::Interval interval, bool failed);

 private:
  struct Waits {
    std::vector<Wait> longest;  // In order of time.
    Duration total{};
  };

  void describe_collective(const engine::Activity& activity, Duration queued);

  Trace& trace_;
  Place place_;
  // Until its end it is not known on which lane an activity, and so its waits, will lie.
  std::unordered_map<const void*, Waits> waits_;
  Clock::time_point last_collective_end_;

  Signature described_;
  std::string description_ = describe(described_);
  std::string arguments_;
};

}  // namespace rf::observe
