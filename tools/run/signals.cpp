#include "run/signals.hpp"

#include <fmt/core.h>

#include <cstring>

namespace rf::tools {

HeldSignals::HeldSignals() {
  sigemptyset(&events_);
  sigaddset(&events_, SIGCHLD);
  sigaddset(&events_, SIGCONT);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP}) {
    // What the caller chose to ignore, as nohup does, stays ignored.
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&events_, signal);
  }
  sigset_t held = events_;
  sigaddset(&held, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &held, &previous_mask_);

  // If SIGCHLD were ignored, the kernel would discard exit statuses.
  struct sigaction keep_statuses{};
  keep_statuses.sa_handler = SIG_DFL;
  keep_statuses.sa_flags = SA_NOCLDSTOP;
  sigaction(SIGCHLD, &keep_statuses, &previous_child_action_);
}

void HeldSignals::restore() const noexcept {
  sigaction(SIGCHLD, &previous_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

std::string describe_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{} (signal {})", name, signal)
                         : fmt::format("signal {}", signal);
}

void suspend_self() {
  sigset_t suspend;
  sigemptyset(&suspend);
  sigaddset(&suspend, SIGTSTP);
  raise(SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &suspend, nullptr);
  pthread_sigmask(SIG_BLOCK, &suspend, nullptr);
}

}  // namespace rf::tools
