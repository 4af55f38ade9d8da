// How the engine reports what one rank does, for traces and statistics. Without an observer it
// reads no clock. Reports come from one thread at a time.
#pragma once

#include "base/clock.hpp"
#include "base/signature.hpp"

namespace rf::engine {

// A collective, a send or a receive.
struct Activity {
  const void* identity;  // Tells it from the others that are under way.
  const char* name;      // Such as "all_reduce" or "recv". Lasts for good, as does algorithm.
  size_t bytes;          // Of this rank's larger buffer.

  // Of a collective; otherwise 0 and null.
  uint64_t number = 0;
  const Signature* signature = nullptr;
  const char* algorithm = nullptr;

  // Of a send or a receive.
  int peer = -1;
  int tag = 0;
};

struct Interval {
  Clock::time_point start;
  Clock::time_point end;
};

class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  // The activity could not go on until peer had done something. Reported before the activity is.
  virtual void waited(const Activity& activity, int peer, Interval interval) noexcept = 0;
  // Non-blocking and grouped activities may overlap each other.
  virtual void ended(const Activity& activity, Interval interval, bool failed) noexcept = 0;
};

}  // namespace rf::engine
