// Tells other processes whether this one lives, without descriptors or process ids.
//
// A lifeline is a robust mutex in shared memory. A thread of ours holds it and does nothing else,
// and the kernel marks it when that thread dies, which is when the process exits, is killed or
// execs. A stopped process keeps its lifelines, and a forked child inherits none.
#pragma once

#include <pthread.h>

#include "os/fork.hpp"

namespace rf::os {

class Lifeline {
 public:
  // False once the holder has died or let go. Only for a lifeline that has been held.
  [[nodiscard]] bool is_held();

 private:
  friend class LifelineHold;
  pthread_mutex_t mutex_;
};

class LifelineKeeper;

// Holds a lifeline for its own lifetime, whichever threads make and destroy it.
class LifelineHold {
 public:
  explicit LifelineHold(Lifeline& lifeline);
  LifelineHold(const LifelineHold&) = delete;
  LifelineHold& operator=(const LifelineHold&) = delete;
  ~LifelineHold();

 private:
  HomeProcess home_;
  pthread_mutex_t* mutex_;
  LifelineKeeper* keeper_;
};

}  // namespace rf::os
