// How the program's own threads move queues on.
#pragma once

#include <functional>

#include "async/queue.hpp"

namespace rf::async {

// Takes queues over from the service thread, and in the end hands back what is left to do.
class Visit {
 public:
  // A caller that will be back in a moment need not wake the service thread when it leaves.
  enum class Return : uint8_t { kSoon, kUnknown };

  // wanted is the request for whose sake the visit is made, or null.
  Visit(Queues queues, const Request* wanted, Return next = Return::kUnknown);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  // Says whether anything happened.
  bool poll();

  // What the caller of a non-blocking call does before it returns. A world of one has nobody to
  // wait for, and so does it all.
  void set_going();

  // Spins, yields and sleeps between polls, as a blocking call does. Operations end by themselves
  // at a failure or a timeout.
  void drive_until(const std::function<bool()>& is_over);

 private:
  class LongWait;

  Queues queues_;
  const Request* wanted_;
  Return next_;
  // The first that waited for a peer in the last poll.
  const Queue* blocked_ = nullptr;
  engine::Awaited awaited_{};
  bool awaits_device_ = false;
};

}  // namespace rf::async
