// The pace of a long wait: how long to sleep next, when to run the user's callback, when to stop.
#pragma once

#include <rankfold/rankfold.h>

#include "base/clock.hpp"

namespace rf::engine {

struct WaitCallback {
  rf_wait_callback function = nullptr;
  void* context = nullptr;
};

class Patience {
 public:
  // rank is the one to blame if the callback asks for an abort.
  Patience(Duration timeout, WaitCallback callback, int rank)
      : timeout_(timeout), callback_(callback), rank_(rank) {}

  [[nodiscard]] Duration elapsed() { return stopwatch_.elapsed(); }
  [[nodiscard]] bool has_run_out() { return elapsed() >= timeout_; }

  // Starts the wait anew, after progress.
  void renew() { *this = {timeout_, callback_, rank_}; }

  // Runs the callback if it is due, and throws if that asks for an abort. Naps grow with the wait,
  // so news that rings no doorbell prolongs it by a quarter at most.
  [[nodiscard]] Duration next_nap();

 private:
  Stopwatch stopwatch_;
  Duration timeout_;
  WaitCallback callback_;
  int rank_;
  Duration last_callback_{};
};

}  // namespace rf::engine
