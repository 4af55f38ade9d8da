// The signals that the launcher takes as events instead of being interrupted by them.
#pragma once

#include <csignal>
#include <string>

namespace rf::tools {

// While this lives, SIGCHLD and the signals to forward stay pending until they are asked for, and
// a write to a closed pipe fails instead of killing.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { restore(); }

  [[nodiscard]] const sigset_t& events() const { return events_; }

  // Brings back the state from before. Safe between fork and exec.
  void restore() const noexcept;

 private:
  sigset_t events_{};
  sigset_t previous_mask_{};
  struct sigaction previous_child_action_{};
};

// Whether a signal is a request to end the job.
[[nodiscard]] bool asks_to_end(int signal);

// Such as "SIGKILL (signal 9)".
[[nodiscard]] std::string describe_signal(int signal);

// Acts on a held SIGTSTP as if it had not been held. Returns when this process is continued.
void suspend_self();

}  // namespace rf::tools
