// Turns the polls of one activity into the intervals that an observer is told of.
#pragma once

#include "engine/observer.hpp"

namespace rf::engine {

class Timeline {
 public:
  void begin() {
    start_ = Clock::now();
    peer_ = -1;
  }

  // After each poll. progress grows with any work done; peer is negative unless it is awaited.
  void note(Observer& observer, const Activity& activity, Clock::time_point poll_start,
            uint64_t progress, int peer) {
    if (peer_ >= 0 && peer == peer_ && progress == progress_) return;
    if (peer_ >= 0) observer.waited(activity, peer_, {wait_start_, poll_start});
    if (peer >= 0) wait_start_ = Clock::now();
    peer_ = peer;
    progress_ = progress;
  }

  void end(Observer& observer, const Activity& activity, Clock::time_point poll_start,
           bool failed) {
    note(observer, activity, poll_start, progress_, -1);
    observer.ended(activity, {start_, Clock::now()}, failed);
  }

 private:
  Clock::time_point start_;
  Clock::time_point wait_start_;
  uint64_t progress_ = 0;
  int peer_ = -1;
};

}  // namespace rf::engine
